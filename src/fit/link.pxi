# For counts, the engine estimates the link. These are the means, and their derivatives.
#
# Uses shared: costs, paths
# Uses driver: chunks, pool, requests
# Uses fit: copies, fit, engine

cdef struct LinkTask:
    Chunks chunks
    Family family
    int derivative
    const double* links
    const double* bends  # their second derivatives, or NULL
    Matrix out  # which holds their first
    Tally* tally


cdef int link_chunk(void* context, Py_ssize_t index) noexcept nogil:
    cdef LinkTask* job = <LinkTask*>context
    cdef double odds, link = NAN, mean = 0, slope = 0, bend = 0
    cdef Py_ssize_t i, k, overflowed = 0
    cdef double* out
    for i in range(chunk_start(job.chunks, index), chunk_start(job.chunks, index + 1)):
        out = entry(job.out, i, 0)
        if job.links[i] != link:  # it is the same along a run with one outcome
            link = job.links[i]
            odds = exp(-fabs(link) if job.family == BINOMIAL else link)
            mean, slope, bend = odds, odds, 1
            if job.family == BINOMIAL:
                mean = (1.0 if link > 0 else odds) / (1 + odds)
                slope, bend = odds / ((1 + odds) * (1 + odds)), 1 - 2 * mean
        if job.bends:
            out[0] = out[0] * out[0] * bend + job.bends[i]
        for k in range(job.out.columns):
            out[k] = out[k] * slope if job.derivative else mean
            if fabs(out[k]) == INFINITY:
                make_undefined(job.out, i)
                overflowed += 1
    atomic_add(&job.tally.singular, overflowed)
    return 0


cdef struct Links:
    # What estimates them: a pass, or a curve with a blend of links.
    int (*ask)(
        const Links* links, const Request* request, double* out, Tally* tally, Runner* runner
    ) noexcept nogil
    const void* source
    const Fit* fit
    bint ordered  # the queries


cdef int ask_likelihood(
    const Links* links, const Request* request, double* out, Tally* tally, Runner* runner
) noexcept nogil:
    return ask_engine(
        <const Pass*>links.source, links.fit, request, links.ordered, out, tally, runner
    )


cdef int answer_means(
    Links links, Request request, Matrix out, Tally* tally, Runner* runner
) noexcept nogil:
    """`out` is dense."""
    cdef Py_ssize_t q = request.at.size
    cdef int k, status = 0, derivative = request.derivative
    cdef Pool pool = Pool(NULL, 0)
    cdef double* parts[3]
    cdef Tally found
    cdef LinkTask job
    parts[0] = doubles_from(&pool, q) if derivative else <double*>out.data
    parts[1], parts[2] = <double*>out.data, doubles_from(&pool, q) if derivative > 1 else NULL
    for k in range(derivative + 1):  # the highest is undefined wherever a lower one is
        request.derivative, found = k, Tally(0, 0, 0)
        status = status or pool.status or links.ask(&links, &request, parts[k], &found, runner)
    add_tally(tally, &found)
    job = LinkTask(
        Chunks(0, q, CHUNK), links.fit.table.plan.family, derivative, parts[0], parts[2], out,
        tally,
    )
    return drain(&pool, status or run(runner, link_chunk, &job, chunk_count(job.chunks)))

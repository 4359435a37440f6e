# How far the errors of neighbours are shared, from the power of the details at each scale.
#
# The noise is taken for an independent part and an autoregression. Each such model is charged for
# the power that it predicts and is not there, and for that which it leaves to a signal. A signal
# comes cheaply where it looks like one: where it is smooth, so that its power grows far faster with
# the scale than that of noise can; or where it is sparse, so that it lifts the mean square of the
# details and not their bulk (Johnstone and Silverman, 1997).
#
# Uses noise: details

cdef double INDEPENDENCE = 5.0  # nats in favour of independent noise
cdef double MODEL_ERROR = 0.02  # the variance of a power's logarithm about the nearest model
cdef double SIGNAL_COST = 3.0, FINEST_COST = 16.0  # nats for each scale; and this over its length
cdef double SMOOTH_GROWTH = 10.0  # of a smooth signal's power over an octave, at least
cdef double SPARSE_COST = 0.2  # of those costs, beyond a scale at which the signal is sparse
cdef double SPARSE_CHANCE = 3.0  # over the root of their count: how sparse normal details may seem
cdef double LEAST_SPARSE = 0.07  # and at least this, since the local size of the noise is rough
cdef double HEAVIEST = 1.5  # how crowded those of any noise may be
cdef double CAUTION = 1.07  # the power that a reach is raised to: too short a one costs far more
cdef double COLLAPSE = 2.0  # times, by which the power of a cycle falls beyond its period

# The series must hold so many reaches of the noise, and more if part of it is independent. Slower
# noise is a trend.
cdef double FEWEST_REACHES = 20.0, FEWEST_SLOW_REACHES = 50.0


cdef struct Power:
    double count
    double bulk  # of normal details with the same small ones
    double crowded  # the mean square with only the rare large ones cut down, over that
    double whole  # the plain mean square, likewise
    double variance  # of the bulk's logarithm
    double lift  # the factor by which a sparse signal may have raised the bulk
    double cost  # of a signal here


cdef Power power_of(const Details* details, int scale) noexcept nogil:
    """The bulk is Huber's scale, with details cut down to 1.25 deviations. Its steps are
    doubled."""
    cdef const double* each = details.each[scale]
    cdef Py_ssize_t size = details.size >> scale
    cdef double count = max(size - 2 - details.blanks[scale], 1), clipped
    cdef double whole = kernels.clipped_power(each, size, DBL_MAX) / count + 1e-20
    cdef double bulk = min(whole, 4.0)
    cdef int _
    for _ in range(6):
        clipped = kernels.clipped_power(each, size, 1.5625 * bulk) / (0.6622 * count)
        bulk = min(clipped * clipped / bulk, 100 * whole) + 1e-20
    clipped = kernels.clipped_power(each, size, 9 * bulk) / count
    return Power(
        count, bulk, max(clipped / bulk, 1.0), whole / bulk, 5.0 / count + MODEL_ERROR, 1, 0
    )


cdef double misfit(const Power* powers, int scales, const double* model) noexcept nogil:
    cdef double total = 0, unit = powers.bulk / model[0], noise, excess = 0, most, ratio
    cdef int scale
    for scale in range(scales - 1, 0, -1):
        noise = unit * model[scale]
        most = noise * powers[scale].lift + excess / SMOOTH_GROWTH
        excess, ratio = max(powers[scale].bulk - noise, 0.0), powers[scale].bulk / noise
        if ratio < 1:  # the square of its logarithm, nearly
            total += (1 - ratio) * (1 - ratio) / (2 * ratio * powers[scale].variance)
        elif powers[scale].bulk > most:
            ratio = powers[scale].bulk / most
            ratio = (1 - ratio) * (1 - ratio) / (2 * ratio * powers[scale].variance)
            total += ratio * powers[scale].cost / (ratio + powers[scale].cost + 1e-100)
    return total


cdef inline double chance_of(const Power* power) noexcept nogil:
    """A ratio that chance rarely gives it."""
    return 1 + max(SPARSE_CHANCE / sqrt(power.count), LEAST_SPARSE)


cdef void price_signals(Power* powers, int scales) noexcept nogil:
    """Averaging makes no noise sparser, and takes no power away. So a scale that is sparser than a
    finer one, or far weaker, shows a signal. That may then be at every coarser scale too."""
    cdef double price = 1, tails = INFINITY, peak = 0, chance
    cdef Power* power
    cdef int scale
    for scale in range(scales):
        power = powers + scale
        chance = chance_of(power)
        if COLLAPSE * chance * power.bulk < peak:
            price = 0
        power.cost = price * (SIGNAL_COST + ldexp(FINEST_COST, -scale))
        if power.whole > max(tails, 1.0) * chance or power.crowded > HEAVIEST * chance:
            price = min(price, SPARSE_COST)
        tails, peak = min(tails, power.whole), max(peak, power.bulk)
        power.lift = power.crowded * sqrt(power.crowded) if price < 1 else 1.0
        price = min(price, pow(power.lift, -4))


cdef Sharing near_sharing(const Details* details, int scales) noexcept nogil:
    """From so many of the finest scales. It is a mean over the models, by their odds."""
    cdef Power powers[MOST_SCALES]
    cdef double model[MOST_SCALES]
    cdef double shape[MOST_SCALES]
    cdef double reach = 1.5, factors = 0, reaches = 0, found = 0, share, odds, independent
    cdef int scale, k
    if scales < 2 or details.size - details.blanks[0] < 4 * FEWEST_MEANS:
        return Sharing(0, 1)
    for scale in range(scales):
        powers[scale], model[scale] = power_of(details, scale), 1
    price_signals(powers, scales)
    independent = misfit(powers, scales, model) - INDEPENDENCE
    while reach * FEWEST_REACHES < details.size:
        for scale in range(scales):
            shape[scale] = detail_power(Sharing(1, reach), ldexp(1, scale))
        for k in range(6 if reach * FEWEST_SLOW_REACHES < details.size and reach > 2 else 1):
            share = 1 / (1 + ldexp(k > 0, k - 3))  # 1, and from 4/5 down to 1/5
            for scale in range(scales):
                model[scale] = 1 + share * (shape[scale] - 1)
            odds = exp(min(independent - misfit(powers, scales, model), 600.0)) / (6 if k else 1)
            factors += odds * log(long_run(Sharing(share, reach)))
            found, reaches = found + odds, reaches + odds * log(reach)
        reach *= 1.5
    if not found > 0.02:
        return Sharing(0, 1)
    factors, reach = exp(factors / (1 + found)), exp(reaches / found)
    return Sharing(min((factors - 1) / (reach - 1), 1.0), pow(reach, CAUTION))


cdef double cycle_length(const Details* details, Sharing sharing) noexcept nogil:
    """The length of the means in which a cycle is loudest, about a third of its period.

    It must be everywhere, and outweigh the noise that a fit takes up to follow it. With no
    such cycle, this is infinite.
    """
    cdef double unit = power_of(details, 0).bulk / detail_power(sharing, 1), excess
    cdef Power power
    cdef int scale
    for scale in range(1, details.scales - 2):
        power = power_of(details, scale)
        if power.whole > chance_of(&power) ** 2:
            break
        excess = power.bulk / (unit * detail_power(sharing, ldexp(1, scale)))
        if excess > COLLAPSE * chance_of(&power) and (
            power.bulk > COLLAPSE * power_of(details, scale + 2).bulk
        ):
            return ldexp(1, scale)
    return INFINITY

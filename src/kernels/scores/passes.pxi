# The forward and backward passes of a chain, with a level to a lane.
#
# Over a step, a level is left with the chance u / (1 + u), where u is the step times its rate and
# the pace. Where it goes does not depend on the kind of fit.
#
# Uses base: simd
# Uses scores: sums, losses

cdef double UNLIKELY = 1000.0  # odds, from which a single row rules a fit out

# These keep every product a normal number, and let no one row rule a column out for good.
cdef double WORST_LOSS = 100.0, LEAST_CHANCE = 1e-150


cdef void take_likelihoods(const Chain* chain, const double* losses, double* totals) noexcept nogil:
    """Over the likeliest of each row. `totals` takes their logarithms in full, summed."""
    cdef Py_ssize_t i, width = chain.kinds * chain.levels
    cdef vec barred[2 * MOST_VECTORS]
    cdef vec sums[2 * MOST_VECTORS]
    cdef int k, count = width // LANES
    cdef vec lowest, value
    clear(sums, count)
    for k in range(count):
        barred[k] = choose(positive(load(chain.prior + k * LANES)), splat(0), splat(1e200))
    for i in range(chain.size):
        lowest = splat(DBL_MAX)
        for k in range(count):
            lowest = vmin(load(losses + i * width + k * LANES) + barred[k], lowest)
        lowest = splat(lowest_lane(lowest))
        for k in range(count):
            value = lowest - load(losses + i * width + k * LANES) - barred[k]
            sums[k] += value
            value = vmax(value, splat(-WORST_LOSS)) * M_LOG2E
            raise_two(&value, 1)
            store(<double*>chain.likelihoods + i * width + k * LANES, value)
    for k in range(count):
        store(totals + k * LANES, sums[k])


cdef inline vec leaving(const Chain* chain, Py_ssize_t i, int level, double pace) noexcept nogil:
    cdef vec rate = load(chain.rates + level) * (pace * chain.steps[i])
    return rate / (rate + 1.0)


cdef inline vec carried(const double* chances, const double* matrix, int levels) noexcept nogil:
    """Some columns of the product."""
    cdef vec even = splat(0), odd = splat(0)
    cdef int k
    for k in range(0, levels, 2):
        even += load(matrix + k * levels) * chances[k]
        odd += load(matrix + (k + 1) * levels) * chances[k + 1]
    return even + odd


cdef double pass_forward(const Chain* chain, double pace, double* held) noexcept nogil:
    """Write the chances given the rows so far, up to a factor. Returns the log-likelihood."""
    cdef int j, k, place, levels = chain.levels, width = chain.kinds * chain.levels
    cdef const double* last = chain.prior
    cdef double gone[MOST_LEVELS]
    cdef vec chances[MOST_VECTORS]
    cdef double product = 1, logs = 0, unit = 1
    cdef vec total, value, arrived
    cdef Py_ssize_t i
    for i in range(chain.size):
        for j in range(levels // LANES):
            chances[j], total = leaving(chain, i, j * LANES, pace), splat(0)
            for k in range(chain.kinds):
                total += load(last + k * levels + j * LANES)
            store(gone + j * LANES, total * chances[j])
        total = splat(0)
        for j in range(levels // LANES):
            arrived = carried(gone, chain.moves + j * LANES, levels)
            for k in range(chain.kinds):
                place = k * levels + j * LANES
                value = load(last + place) * (1.0 - chances[j]) + arrived
                value = value * load(chain.likelihoods + i * width + place) * unit + LEAST_CHANCE
                store(held + i * width + place, value)
                total += value
        last, unit = held + i * width, 1 / lane_total(total)
        product *= unit
        if product > 1e100:
            logs, product = logs + log(product), 1
    return -logs - log(product)


cdef void pass_backward(
    const Chain* chain, double pace, const double* held, double weight, double* shares
) noexcept nogil:
    """Add the chances given all the rows, times the weight."""
    cdef int j, k, place, levels = chain.levels, width = chain.kinds * chain.levels
    cdef double later[2 * MOST_LEVELS]
    cdef double reached[MOST_LEVELS]
    cdef vec total, whole, both, value, chance
    cdef Py_ssize_t i
    cdef double unit
    for k in range(width):
        later[k] = 1
    for i in range(chain.size - 1, -1, -1):
        total = splat(0)
        for j in range(width // LANES):
            total += load(held + i * width + j * LANES) * load(later + j * LANES)
        unit, whole = weight / lane_total(total), splat(0)
        for j in range(levels // LANES):
            both = splat(0)
            for k in range(chain.kinds):
                place = k * levels + j * LANES
                value = load(later + place)
                store(shares + i * width + place, (
                    load(shares + i * width + place) + load(held + i * width + place) * value * unit
                ))
                value *= load(chain.likelihoods + i * width + place)
                store(later + place, value)
                both += value
            store(reached + j * LANES, both)
            whole += both
        unit = 1 / lane_total(whole)
        for j in range(levels // LANES):
            chance = leaving(chain, i, j * LANES, pace)
            both = carried(reached, chain.returns + j * LANES, levels) * chance
            for k in range(chain.kinds):
                place = k * levels + j * LANES
                store(
                    later + place,
                    (load(later + place) * (1.0 - chance) + both) * unit + LEAST_CHANCE,
                )


cdef inline double mean_rate(const Chain* chain, const double* shares) noexcept nogil:
    cdef vec total = splat(0)
    cdef int j, k
    for k in range(chain.kinds):
        for j in range(chain.levels // LANES):
            total += load(shares + k * chain.levels + j * LANES) * load(chain.rates + j * LANES)
    return lane_total(total)


cdef inline void follow_shares(
    const Chain* chain, const double* last, double* own, double step, double* rate
) noexcept nogil:
    cdef double wanted = mean_rate(chain, own), kept = 1 / (1 + step * max(wanted, rate[0]))
    cdef int j
    rate[0] = wanted + kept * (rate[0] - wanted)
    for j in range(chain.kinds * chain.levels // LANES):
        store(own + j * LANES, load(own + j * LANES) * (1 - kept) + load(last + j * LANES) * kept)


cdef void smooth_shares(const Chain* chain, double pace, double* shares) noexcept nogil:
    """Exponentially, forward and back. They change at the rate of the narrower fits, so neither a
    narrow fit nor a wide one spreads into the other's place. Nor does one spread to a row that
    rules it out. They then need not sum to 1."""
    cdef Py_ssize_t i, width = chain.kinds * chain.levels
    cdef double rate = mean_rate(chain, shares)
    cdef vec allowed
    for i in range(1, chain.size):
        follow_shares(
            chain, shares + (i - 1) * width, shares + i * width, pace * chain.steps[i], &rate
        )
    for i in range(chain.size - 1, 0, -1):
        follow_shares(
            chain, shares + i * width, shares + (i - 1) * width, pace * chain.steps[i], &rate
        )
    for i in range(chain.size * width // LANES):
        allowed = vmin(load(chain.likelihoods + i * LANES) * UNLIKELY, splat(1))
        store(shares + i * LANES, load(shares + i * LANES) * allowed)


cdef void mix_rows(
    const Chain* chain, const double* shares, const double* table, double* out
) noexcept nogil:
    cdef Py_ssize_t i, width = chain.kinds * chain.levels
    for i in range(chain.size):
        out[i] = sum_products(shares + i * width, table + i * width, width)


cdef double expected_total(
    const Chain* chain, const double* held, const double* table
) noexcept nogil:
    """Under chances that are each right up to a factor."""
    cdef Py_ssize_t i, width = chain.kinds * chain.levels
    cdef vec chances, values
    cdef double total = 0
    cdef int j
    for i in range(chain.size):
        chances = values = splat(0)
        for j in range(width // LANES):
            chances += load(held + i * width + j * LANES)
            values += load(held + i * width + j * LANES) * load(table + i * width + j * LANES)
        total += lane_total(values) / lane_total(chances)
    return total

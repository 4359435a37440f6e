# The local log-linear density. Its slope b gives the exponentially tilted kernel K(u) exp(b u),
# over the part of the support inside the bounds, the mean u of the samples. Positions s are taken
# from the end of that part which is nearer to the mean, so that a mean close to it keeps its
# digits.
#
# Uses base: simd, shapes

cdef double TILT_FALL = 45.0  # in the logarithm, beyond which the tilted kernel is left out
cdef double FREE_GAUSSIAN = 9.0  # an end this far from the mean cuts off nothing

# Where all the weight sits on a bound, the likelihood has no maximum. The mean is held this far
# inside, against the length of the part, so that those samples are a spike that doubles resolve.
cdef double LEAST_INSET = 1e-9

cdef double SERIES_LIMIT = 0.01  # of a rate times a length; the series then errs by 3e-15

cdef enum:
    TILT_STEPS = 50  # of Newton's method, which takes about 4


cdef struct Tilted:
    double log_area, mean, variance


cdef inline vec end_factor(Kernel kernel, vec s, double start) noexcept nogil:
    """A compact kernel at u = start + s, exact relative to its size near u = -1."""
    cdef vec u = start + s
    cdef vec room = choose(positive(u), 1.0 - u, (1 + start) + s)
    return shape_at(kernel, vabs(u), vmax(room, splat(0)))


cdef Tilted tilted(Kernel kernel, double start, double length, double slope) noexcept nogil:
    """Of K(start + s) exp(slope s) on 0 .. length; for the Gaussian, exp(slope s - s**2 / 2)."""
    cdef double peak = 0.0 if slope < 0 else length
    cdef double cuts[3]
    cdef double reach = TILT_FALL / max(fabs(slope), DBL_MIN), half, area
    cdef vec s, weight
    cdef vec sums[3]
    cdef int part, i
    if kernel == GAUSSIAN:
        peak = min(max(slope, 0), length)
        slope -= peak
        reach = 2 * TILT_FALL / (sqrt(slope * slope + 2 * TILT_FALL) + fabs(slope))
    cuts[0], cuts[2] = max(-reach, -peak), min(reach, length - peak)
    cuts[1] = 0.0 if kernel == GAUSSIAN else min(max(-start - peak, cuts[0]), cuts[2])
    clear(sums, 3)
    for part in range(2):
        half = 0.5 * (cuts[part + 1] - cuts[part])
        if not half > 0:
            continue
        i = 0
        while i < LEGENDRE_NODES:
            s = cuts[part] + half * (1.0 + load(LEGENDRE[0] + i))
            weight = s * (slope - 0.5 * s) if kernel == GAUSSIAN else s * slope
            exponentiate(&weight, 1)
            weight *= half * load(LEGENDRE[1] + i)
            if traits(kernel).polynomial:
                weight *= end_factor(kernel, peak + s, start)
            sums[0] += weight
            sums[1] += weight * s
            sums[2] += weight * s * s
            i += LANES
    area = lane_total(sums[0])
    half = lane_total(sums[1]) / area
    return Tilted(
        log(area) + peak * (slope + 0.5 * peak if kernel == GAUSSIAN else slope), peak + half,
        lane_total(sums[2]) / area - half * half,
    )


cdef inline double straightened(Kernel kernel, double mean, double length) noexcept nogil:
    """A function of the mean that is close to linear in the slope, however steep that is."""
    return 1 / (length - mean) - 1 / mean + (mean if kernel == GAUSSIAN else 0.0)


cdef Tilted exponential_part(double rate, double length) noexcept nogil:
    """Of exp(-rate s) on 0 .. length."""
    cdef double z = fabs(rate) * length
    cdef double share = -expm1(-z) / z if z else 1.0
    cdef double mean = 0.5 - z / 12 * (1 - z * z / 60), variance = 1.0 / 12
    if z > SERIES_LIMIT:
        mean = 1 / z - 1 / expm1(z)
        variance = 1 / (z * z) - exp(-z) / (z * share) ** 2
    return Tilted(
        log(length * share) + (z if rate < 0 else 0.0), length * (1 - mean if rate < 0 else mean),
        length * length * variance,
    )


cdef Tilted tilted_exponential(double lower, double upper, double slope) noexcept nogil:
    """Of exp(slope u - |u|) on lower .. upper, which holds 0."""
    cdef Tilted left = exponential_part(1 + slope, -lower)
    cdef Tilted right = exponential_part(1 - slope, upper)
    cdef double top = max(left.log_area, right.log_area), apart = left.mean + right.mean
    cdef double before = exp(left.log_area - top), after = exp(right.log_area - top)
    cdef double area = before + after
    before, after = before / area, after / area
    return Tilted(
        top + log(area), after * right.mean - before * left.mean,
        before * left.variance + after * right.variance + before * after * apart * apart,
    )


cdef double log_tilted_exponential(double lower, double upper, double mean) noexcept nogil:
    """The mean rises with the slope. Newton's method finds it, within a bracket."""
    cdef double reach = 4 * TILT_FALL * max(fabs(mean), 1), slope = 0, step, inset, low, high
    cdef Tilted found
    cdef int _
    lower, upper = min(max(lower, -reach), 0), max(min(upper, reach), 0)
    inset = LEAST_INSET * min(upper - lower, 1)
    mean = min(max(mean, lower + inset), upper - inset)
    low, high = -1 - 2 / max(mean - lower, inset), 1 + 2 / max(upper - mean, inset)
    for _ in range(4 * TILT_STEPS):
        found = tilted_exponential(lower, upper, slope)
        step = (mean - found.mean) / found.variance
        low, high = (slope, high) if step > 0 else (low, slope)
        if not step * step * found.variance > 1e-14 or slope + step == slope:
            break
        slope = slope + step if low < slope + step < high else 0.5 * (low + high)
    step = min(max(step, low - slope), high - slope)
    return found.log_area + step * (found.mean + 0.5 * step * found.variance) - log(2.0)


cdef double log_tilted_area(Kernel kernel, double lower, double upper, double mean) noexcept nogil:
    """log of the integral of K(u) exp(b u) over lower .. upper, for the b with this mean u."""
    cdef double length, target, step, slope, rate
    cdef Tilted found
    cdef int _
    if kernel == EXPONENTIAL:
        return log_tilted_exponential(lower, upper, mean)
    if mean - lower > upper - mean:
        lower, upper, mean = -upper, -lower, -mean
    if kernel == GAUSSIAN and mean - lower > FREE_GAUSSIAN:
        return 0.5 * mean * mean
    length = min(upper - lower, 3 * FREE_GAUSSIAN)
    mean = min(max(mean - lower, LEAST_INSET * min(length, 1)), 0.5 * length)
    slope = target = straightened(kernel, mean, length)
    for _ in range(TILT_STEPS):
        found = tilted(kernel, lower, length, slope)
        rate = found.mean ** -2 + (length - found.mean) ** -2 + (kernel == GAUSSIAN)
        step = (target - straightened(kernel, found.mean, length)) / (rate * found.variance)
        slope += step
        if not step * step * found.variance > 1e-14:  # the next would be rounding
            break
    found.log_area += step * (found.mean + 0.5 * step * found.variance)
    found.log_area += lower * (slope + 0.5 * lower if kernel == GAUSSIAN else slope)
    return found.log_area + log(PEAK[<int>kernel])

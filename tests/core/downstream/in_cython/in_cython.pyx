"""A Cython extension that keeps a plan, and evaluates it without the GIL."""

from kernsmooth_core.capi cimport (
    kernsmooth_api, kernsmooth_defaults, kernsmooth_import, kernsmooth_options, kernsmooth_plan,
    kernsmooth_sums,
)

cdef const kernsmooth_api* ks = kernsmooth_import()


cdef check(int status):
    if status < 0:
        raise ValueError(ks.status_name(status).decode())


cdef class Curve:
    cdef kernsmooth_plan* plan

    def __cinit__(self, const double[::1] x, const double[::1] y, double bandwidth):
        cdef kernsmooth_options options = kernsmooth_defaults(bandwidth)
        if len(x) != len(y):
            raise ValueError("x and y differ in length")
        check(ks.plan_create(&options, len(x), &x[0], &y[0], NULL, &self.plan))

    def __dealloc__(self):
        ks.plan_free(self.plan)

    def __call__(self, double a):
        cdef double value
        with nogil:
            status = ks.plan_evaluate(self.plan, 1, &a, 0, &value)
        check(status)
        return value

    def line(self, double a):
        """The height and slope at a, by way of the weighted sums."""
        cdef kernsmooth_sums sums
        cdef double value = 0, slope = 0
        with nogil:
            status = ks.local_sums(self.plan, a, &sums)
            if status >= 0:
                status = ks.solve_line(&sums, &value, &slope)
        check(status)
        return value, slope

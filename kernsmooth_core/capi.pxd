# The C interface of kernsmooth-core for Cython. kernsmooth.h has the comments.

from libc.stdint cimport int32_t, int64_t, uint32_t

cdef extern from "kernsmooth.h" nogil:
    enum: KERNSMOOTH_ABI_VERSION

    enum kernsmooth_status:
        KERNSMOOTH_OK
        KERNSMOOTH_UNDEFINED
        KERNSMOOTH_NO_MEMORY
        KERNSMOOTH_NULL_POINTER
        KERNSMOOTH_BAD_SIZE
        KERNSMOOTH_BAD_OPTION
        KERNSMOOTH_BAD_BANDWIDTH
        KERNSMOOTH_NOT_FINITE
        KERNSMOOTH_BAD_WEIGHTS
        KERNSMOOTH_OVERLAP
        KERNSMOOTH_RESCALE
        KERNSMOOTH_BACKWARD
        KERNSMOOTH_BAD_COUNTS

    enum kernsmooth_family:
        KERNSMOOTH_LEAST_SQUARES
        KERNSMOOTH_BINOMIAL
        KERNSMOOTH_POISSON

    enum kernsmooth_kernel:
        KERNSMOOTH_GAUSSIAN
        KERNSMOOTH_EPANECHNIKOV
        KERNSMOOTH_TRICUBE
        KERNSMOOTH_BIWEIGHT
        KERNSMOOTH_TRIWEIGHT
        KERNSMOOTH_TRIANGULAR
        KERNSMOOTH_UNIFORM
        KERNSMOOTH_EXPONENTIAL

    enum kernsmooth_automatic:
        KERNSMOOTH_GIVEN
        KERNSMOOTH_AUTO
        KERNSMOOTH_AUTO_DEGREE

    enum kernsmooth_closed:
        KERNSMOOTH_BOTH
        KERNSMOOTH_RIGHT
        KERNSMOOTH_LEFT
        KERNSMOOTH_NEITHER

    enum kernsmooth_statistic:
        KERNSMOOTH_MEAN
        KERNSMOOTH_QUANTILE
        KERNSMOOTH_SUM
        KERNSMOOTH_DEVIATION
        KERNSMOOTH_COVARIANCE
        KERNSMOOTH_CORRELATION

    ctypedef struct kernsmooth_options:
        size_t size
        double bandwidth
        int64_t neighbors
        int32_t kernel
        int32_t degree
        int32_t past
        int32_t extrapolate
        double period
        int32_t robust
        int32_t family
        int64_t automatic
        int64_t min_samples
        int32_t closed
        int32_t ddof

    ctypedef struct kernsmooth_sums:
        double bandwidth
        double log_weight
        double mean_u, mean_y
        double var_u, cov_uy

    ctypedef struct kernsmooth_plan
    ctypedef struct kernsmooth_stream

    ctypedef struct kernsmooth_api:
        uint32_t abi_version
        uint32_t size
        const char* (*status_name)(int status) noexcept nogil
        int (*smooth)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, int64_t q, const double* at, int derivative, double* out,
        ) noexcept nogil
        int (*plan_create)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, kernsmooth_plan** plan,
        ) noexcept nogil
        int (*plan_evaluate)(
            const kernsmooth_plan* plan, int64_t q, const double* at, int derivative, double* out
        ) noexcept nogil
        void (*plan_free)(kernsmooth_plan* plan) noexcept nogil
        int (*local_sums)(
            const kernsmooth_plan* plan, double a, kernsmooth_sums* sums
        ) noexcept nogil
        int (*solve_line)(const kernsmooth_sums* sums, double* value, double* slope) noexcept nogil
        int (*density)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* weights,
            int64_t q, const double* at, int logarithm, double* out,
        ) noexcept nogil
        int (*density_plan_create)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* weights,
            kernsmooth_plan** plan,
        ) noexcept nogil
        int (*density_plan_evaluate)(
            const kernsmooth_plan* plan, int64_t q, const double* at, int logarithm, double* out
        ) noexcept nogil
        int (*smooth_nd)(
            const kernsmooth_options* options, int64_t n, int32_t d, const double* bandwidths,
            const double* x, const double* y, const double* weights, int64_t q, const double* at,
            int derivative, double* out,
        ) noexcept nogil
        int (*smooth_groups)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, const int64_t* groups, int derivative, double* out,
        ) noexcept nogil
        int (*stream_create)(
            const kernsmooth_options* options, kernsmooth_stream** stream
        ) noexcept nogil
        int (*stream_update)(
            kernsmooth_stream* stream, int64_t n, const double* x, const double* y,
            const int64_t* groups, double* out,
        ) noexcept nogil
        void (*stream_free)(kernsmooth_stream* stream) noexcept nogil
        int (*quantile)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, int64_t q, const double* at, double level, double* out,
        ) noexcept nogil
        int (*deviation)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, int64_t q, const double* at, double* out,
        ) noexcept nogil
        int (*smooth_groups_at)(
            const kernsmooth_options* options, int64_t n, const double* x, const double* y,
            const double* weights, const int64_t* groups, int64_t count, int64_t q,
            const double* at, int derivative, double* out,
        ) noexcept nogil
        int (*statistic)(
            const kernsmooth_options* options, int statistic, double level, int64_t n,
            const double* x, const double* y, const double* z, const double* weights,
            const int64_t* groups, int64_t q, const double* at, const int64_t* at_groups,
            double* out,
        ) noexcept nogil

    kernsmooth_options kernsmooth_defaults(double bandwidth)

cdef extern from "kernsmooth.h":
    const kernsmooth_api* kernsmooth_import() except NULL

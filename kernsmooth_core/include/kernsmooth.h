/* The C interface of kernsmooth-core. docs/c-api.md is the reference.
 *
 * There is nothing to link: include this after Python.h, and call kernsmooth_import() once with
 * the GIL. The functions in the table need no GIL, raise nothing and keep no global state. */
#ifndef KERNSMOOTH_H
#define KERNSMOOTH_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes only if a released declaration does. Additions go at the end of the table. */
#define KERNSMOOTH_ABI_VERSION 1

/* After a negative status other than NO_MEMORY, no output was written. */
enum kernsmooth_status {
    KERNSMOOTH_OK = 0,
    KERNSMOOTH_UNDEFINED = 1, /* all was written, but some estimates are NaN */
    KERNSMOOTH_NO_MEMORY = -1,
    KERNSMOOTH_NULL_POINTER = -2,
    KERNSMOOTH_BAD_SIZE = -3,
    KERNSMOOTH_BAD_OPTION = -4,
    KERNSMOOTH_BAD_BANDWIDTH = -5,
    KERNSMOOTH_NOT_FINITE = -6,
    KERNSMOOTH_BAD_WEIGHTS = -7,
    KERNSMOOTH_OVERLAP = -8,
    KERNSMOOTH_RESCALE = -9,
    KERNSMOOTH_BACKWARD = -10,
    KERNSMOOTH_BAD_COUNTS = -11
};

/* For counts, y is the share of successes or the rate, and the weight is the trials or exposure. */
enum kernsmooth_family { KERNSMOOTH_LEAST_SQUARES, KERNSMOOTH_BINOMIAL, KERNSMOOTH_POISSON };

/* The default curve, whose bandwidth varies along x. It is for smooths and their plans, in one
 * dimension. With past it sees no later row, and serves streams, quantiles and deviations too. */
enum kernsmooth_automatic {
    KERNSMOOTH_GIVEN,
    KERNSMOOTH_AUTO,       /* it chooses the degrees too, and has up to the second derivative */
    KERNSMOOTH_AUTO_DEGREE /* every fit has the degree of the options */
};

/* Which ends a window of the past holds. RIGHT and NEITHER leave out its far edge. LEFT and NEITHER
 * leave out every row at the query's own x. */
enum kernsmooth_closed { KERNSMOOTH_BOTH, KERNSMOOTH_RIGHT, KERNSMOOTH_LEFT, KERNSMOOTH_NEITHER };

enum kernsmooth_statistic {
    KERNSMOOTH_MEAN,
    KERNSMOOTH_QUANTILE,
    KERNSMOOTH_SUM,
    KERNSMOOTH_DEVIATION,
    KERNSMOOTH_COVARIANCE,
    KERNSMOOTH_CORRELATION
};

enum kernsmooth_kernel {
    KERNSMOOTH_GAUSSIAN,
    KERNSMOOTH_EPANECHNIKOV,
    KERNSMOOTH_TRICUBE,
    KERNSMOOTH_BIWEIGHT,
    KERNSMOOTH_TRIWEIGHT,
    KERNSMOOTH_TRIANGULAR,
    KERNSMOOTH_UNIFORM,
    KERNSMOOTH_EXPONENTIAL
};

/* Start from kernsmooth_defaults(). Later versions add fields at the end. */
typedef struct kernsmooth_options {
    size_t size;       /* of this struct, as the caller was compiled */
    double bandwidth;  /* or 0, with */
    int64_t neighbors; /* the k of a nearest-neighbour window */
    int32_t kernel;
    int32_t degree;
    int32_t past;        /* if not 0, only samples at or before the query count */
    int32_t extrapolate; /* if not 0, keep estimates that extrapolate */
    double period;       /* after which x wraps round; or 0 */
    int32_t robust;      /* passes that reject outliers */
    int32_t family;
    int64_t automatic; /* a kernsmooth_automatic; bandwidth and neighbors must then be 0 */
    int64_t min_samples; /* a window with fewer rows gives NaN, and leaves the status OK */
    int32_t closed;      /* a kernsmooth_closed. Any but BOTH needs past, and acts likewise */
    int32_t ddof;        /* of a deviation or a covariance */
} kernsmooth_options;

/* Weighted means at one query a, with u = (x - a) / bandwidth and the weights w K(u) / K(0). */
typedef struct kernsmooth_sums {
    double bandwidth;
    double log_weight; /* the logarithm of the total weight, which itself may underflow */
    double mean_u, mean_y;
    double var_u, cov_uy; /* where var_u is below 1e-80, only their ratio holds */
} kernsmooth_sums;

typedef struct kernsmooth_plan kernsmooth_plan;
typedef struct kernsmooth_stream kernsmooth_stream;

typedef struct kernsmooth_api {
    uint32_t abi_version;
    uint32_t size; /* of this struct, as the library was compiled */

    const char *(*status_name)(int status);

    /* weights may be NULL. If at is NULL, the queries are the rows and q must be n. With past, a
     * row then sees no later row, not even one at the same x. */
    int (*smooth)(const kernsmooth_options *options, int64_t n, const double *x, const double *y,
                  const double *weights, int64_t q, const double *at, int derivative, double *out);

    /* The plan keeps its own copy of the samples. Any number of threads may use it at once.
     * A NULL at means the rows that it was given, as in smooth. */
    int (*plan_create)(const kernsmooth_options *options, int64_t n, const double *x,
                       const double *y, const double *weights, kernsmooth_plan **plan);
    int (*plan_evaluate)(const kernsmooth_plan *plan, int64_t q, const double *at, int derivative,
                         double *out);
    void (*plan_free)(kernsmooth_plan *plan);

    int (*local_sums)(const kernsmooth_plan *plan, double a, kernsmooth_sums *sums);

    /* The weighted line: its height at the query, and its slope per unit of x. */
    int (*solve_line)(const kernsmooth_sums *sums, double *value, double *slope);

    /* The density of x, or if logarithm is not 0 its logarithm. The degree is not used, and past
     * must be 0. A density's plan serves density_plan_evaluate and plan_free alone. */
    int (*density)(const kernsmooth_options *options, int64_t n, const double *x,
                   const double *weights, int64_t q, const double *at, int logarithm, double *out);
    int (*density_plan_create)(const kernsmooth_options *options, int64_t n, const double *x,
                               const double *weights, kernsmooth_plan **plan);
    int (*density_plan_evaluate)(const kernsmooth_plan *plan, int64_t q, const double *at,
                                 int logarithm, double *out);

    /* smooth, where x and at have d values in each row, and the degree is 0 or 1. bandwidths has
     * one for each axis, or is NULL for that of the options. With a derivative of 1, out takes
     * the gradient: d values for each query. */
    int (*smooth_nd)(const kernsmooth_options *options, int64_t n, int32_t d,
                     const double *bandwidths, const double *x, const double *y,
                     const double *weights, int64_t q, const double *at, int derivative,
                     double *out);

    /* smooth at the rows, for each group alone. The labels are any numbers, in any order. A group
     * with fewer samples than neighbors uses all that it has. */
    int (*smooth_groups)(const kernsmooth_options *options, int64_t n, const double *x,
                         const double *y, const double *weights, const int64_t *groups,
                         int derivative, double *out);

    /* A stream fits the past, whatever options->past is. neighbors need a compact kernel. groups is
     * NULL, which is group 0, or numbers from 0 to 2**28 - 1. Within a group, x must not decrease.
     * A batch that fails changes nothing. One thread at a time may use a stream. */
    int (*stream_create)(const kernsmooth_options *options, kernsmooth_stream **stream);
    int (*stream_update)(kernsmooth_stream *stream, int64_t n, const double *x, const double *y,
                         const int64_t *groups, double *out);
    void (*stream_free)(kernsmooth_stream *stream);

    /* The local quantile at a level between 0 and 1, and the local standard deviation. The other
     * arguments are those of smooth. The degree is 0 or 1, and the default options have 1. */
    int (*quantile)(const kernsmooth_options *options, int64_t n, const double *x, const double *y,
                    const double *weights, int64_t q, const double *at, double level, double *out);
    int (*deviation)(const kernsmooth_options *options, int64_t n, const double *x,
                     const double *y, const double *weights, int64_t q, const double *at,
                     double *out);

    /* smooth at the same q queries, for each group alone. The groups are numbered from 0 to
     * count - 1. out has a row for each query, with a value for each group. */
    int (*smooth_groups_at)(const kernsmooth_options *options, int64_t n, const double *x,
                            const double *y, const double *weights, const int64_t *groups,
                            int64_t count, int64_t q, const double *at, int derivative,
                            double *out);

    /* Any kernsmooth_statistic. level is for a quantile, and z for a covariance or a correlation.
     * A sum with a NULL y is a count. Sums, covariances and correlations do not use the degree.
     * groups is NULL, or has any labels. With both groups and at, at_groups has a label for each
     * query, and out a value for each. A label that no row has is undefined. */
    int (*statistic)(const kernsmooth_options *options, int statistic, double level, int64_t n,
                     const double *x, const double *y, const double *z, const double *weights,
                     const int64_t *groups, int64_t q, const double *at, const int64_t *at_groups,
                     double *out);
} kernsmooth_api;

/* A Gaussian local line. */
static inline kernsmooth_options kernsmooth_defaults(double bandwidth) {
    kernsmooth_options options = {sizeof options, bandwidth, 0, KERNSMOOTH_GAUSSIAN, 1, 0, 0, 0, 0,
                                  KERNSMOOTH_LEAST_SQUARES, KERNSMOOTH_GIVEN, 1, KERNSMOOTH_BOTH, 0};
    return options;
}

#ifdef Py_PYTHON_H
/* The table, which lives as long as the process; or NULL, with a Python exception set. */
static inline const kernsmooth_api *kernsmooth_import(void) {
    const kernsmooth_api *api =
        (const kernsmooth_api *)PyCapsule_Import("kernsmooth_core._C_API", 0);
    if (api && (api->abi_version != KERNSMOOTH_ABI_VERSION || api->size < sizeof *api)) {
        PyErr_Format(PyExc_ImportError,
                     "This module was built for C interface %d (%d bytes) of kernsmooth-core, but "
                     "the installed one is %d (%d bytes). Rebuild the module against it.",
                     KERNSMOOTH_ABI_VERSION, (int)sizeof *api, (int)api->abi_version,
                     (int)api->size);
        return NULL;
    }
    return api;
}
#endif

#ifdef __cplusplus
}
#endif

#endif

/* Timed loops over the C interface, for capi.py. */
#include "kernsmooth.h"

int smooth(const kernsmooth_api *ks, double bandwidth, int64_t n, const double *x, const double *y,
           double *out) {
    kernsmooth_options options = kernsmooth_defaults(bandwidth);
    return ks->smooth(&options, n, x, y, NULL, n, NULL, 0, out);
}

kernsmooth_plan *create(const kernsmooth_api *ks, double bandwidth, int kernel, int64_t n,
                        const double *x, const double *y) {
    kernsmooth_options options = kernsmooth_defaults(bandwidth);
    kernsmooth_plan *plan;
    options.kernel = kernel;
    ks->plan_create(&options, n, x, y, NULL, &plan);
    return plan;
}

void destroy(const kernsmooth_api *ks, kernsmooth_plan *plan) { ks->plan_free(plan); }

void evaluate_each(const kernsmooth_api *ks, const kernsmooth_plan *plan, int64_t q,
                   const double *at, double *out) {
    for (int64_t i = 0; i < q; i++) ks->plan_evaluate(plan, 1, at + i, 0, out + i);
}

void bisect_each(int64_t n, const double *x, int64_t q, const double *at, double *out) {
    for (int64_t i = 0; i < q; i++) {
        int64_t low = 0, high = n;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            if (x[middle] < at[i]) low = middle + 1;
            else high = middle;
        }
        out[i] = (double)low;
    }
}

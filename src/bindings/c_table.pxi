# The table of functions that kernsmooth_import() returns.
#
# Uses bindings: c_checks, c_fit, c_plan, c_series, c_statistics

cdef kernsmooth_api api
api.abi_version = KERNSMOOTH_ABI_VERSION
api.size = sizeof(kernsmooth_api)
api.status_name = status_name
api.smooth = smooth
api.plan_create = plan_create
api.plan_evaluate = plan_evaluate
api.plan_free = plan_free
api.local_sums = local_sums
api.solve_line = solve_line
api.density = density
api.density_plan_create = density_plan_create
api.density_plan_evaluate = density_plan_evaluate
api.smooth_nd = smooth_nd
api.smooth_groups = smooth_groups
api.stream_create = stream_create
api.stream_update = stream_update
api.stream_free = stream_free
api.quantile = quantile
api.deviation = deviation
api.smooth_groups_at = smooth_groups_at
api.statistic = statistic

_C_API = PyCapsule_New(&api, "kernsmooth_core._C_API", NULL)

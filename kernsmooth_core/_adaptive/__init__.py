"""A regression whose bandwidth varies along x, and the default's three steps.

1. Diagnose the noise: `points`.
2. Fit: `ladder` and `jumps`, which make a `candidate` for each column.
3. `choose` between those and the best single bandwidth, which `gaps` widens if it must.
"""

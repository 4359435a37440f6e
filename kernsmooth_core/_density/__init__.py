"""Density estimation. `estimator` is the public object, over a distribution in the unit of x."""

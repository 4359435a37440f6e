"""Fits at a given bandwidth. A `Model` has curves, and a curve asks the compiled core for sums."""

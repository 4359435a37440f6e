"""The distribution of y along x, from default curves and a default density."""

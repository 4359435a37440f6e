"""Fields on a grid, smoothed one axis at a time."""

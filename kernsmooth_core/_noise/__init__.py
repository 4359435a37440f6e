"""What the samples show of their spacing and their noise, for the selectors and the bands."""

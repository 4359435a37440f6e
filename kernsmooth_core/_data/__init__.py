"""Reads what users hold into float64 arrays, and names what is wrong with it."""

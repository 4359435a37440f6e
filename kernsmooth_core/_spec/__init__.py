"""What a call asks for and what it returns: options, windows, kernels, bands and choices."""

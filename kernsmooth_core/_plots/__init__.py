"""Pictures of fits, densities and bandwidth choices. Only this package imports matplotlib."""

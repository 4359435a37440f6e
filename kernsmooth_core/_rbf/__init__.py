"""Networks of radial basis functions. `network` is the public object."""

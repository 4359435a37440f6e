"""The default density: the choice of its blend, and the distribution that this gives."""

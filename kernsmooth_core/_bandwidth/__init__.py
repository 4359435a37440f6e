"""The selectors, which choose one bandwidth from the data."""

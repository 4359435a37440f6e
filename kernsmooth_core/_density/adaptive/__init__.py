"""A density whose bandwidth varies: the fits, their shares, their blend, and when to use it."""

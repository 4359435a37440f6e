"""Threads, imports and pickled names: how the package lives in a process."""

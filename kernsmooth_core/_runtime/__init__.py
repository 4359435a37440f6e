"""Threads, forks, signals, imports and pickled names: how the package lives in a process."""

"""The causal default for rows of equal weight at even x. Each rung is refitted at every row."""

import numpy as np

MEMORIES = np.array([0.2, 0.5, *2.0 ** np.arange(11), 3072, 12288, 98304])
DECAYS = 1 / (1 + 1 / MEMORIES + 0.5 / MEMORIES**2)
PRIOR = np.repeat([2 / 48, 1 / 48], 16)


def transitions():
    """From each pace, kind and level to each."""
    near = (np.eye(16, k=1) + np.eye(16, k=-1) + np.diag([1, *[0] * 14, 1])) / 2
    moves = np.kron(np.eye(2), 0.98 * near) + np.kron(1 - np.eye(2), 0.02 * np.eye(16))
    rows = []
    for number, (pace, restart) in enumerate([(0.003, 1e-5), (0.4, 2e-3)]):
        left = np.tile(pace * (1 - DECAYS), 2)
        step = (np.diag(1 - left) + left[:, None] * moves) * (1 - restart) + restart * PRIOR
        rows.append(np.kron(np.where(np.arange(2) == number, 1 - 5e-5, 5e-5), step))
    return np.vstack(rows)


def rungs(y, ahead):
    """The means, and then the damped lines, so many steps after the last row."""
    lags = np.arange(len(y))[::-1]
    w = DECAYS[:, None] ** lags
    mass = w.sum(axis=1)
    mean, lag = w @ y / mass, w @ lags / mass
    centred = lag[:, None] - lags
    slope = (w * centred) @ y / ((w * centred**2).sum(axis=1) + 20)
    return np.r_[mean, mean + slope * (lag + ahead)]


def causal_default(y):
    shares, steps, square, found = np.tile(PRIOR, 2) / 2, transitions(), 0, [y[0]]
    last = 0
    for row in range(1, len(y)):
        misses = y[row] - np.tile(rungs(y[:row], 1), 2)
        error, share = (shares @ misses) ** 2, 1 / min(row, 128)
        scale = square + share * (error - square)
        if not square or error < 64 * square or error > last / 16:
            square += share * (min(error, 64 * square or np.inf) - square)
        last = error
        shares = shares @ steps * (1 + 0.7 / 24 * row / (row + 5) * misses**2 / scale) ** -12
        shares /= shares.sum()
        found.append(shares @ np.tile(rungs(y[: row + 1], 0), 2))
    return np.array(found)

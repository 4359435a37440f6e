"""The size and the power of the test for a difference between two groups."""

import numpy as np
from comparisons import KINDS, bump, compared
from measure import heading, main, row


def rejections(runs: int) -> None:
    def share(kind: str, n: int, count: int, *added: object) -> str:
        rng = np.random.default_rng([n, KINDS.index(kind)])
        return (
            f"{np.mean([compared(kind, rng, n, *added).pvalue < 0.05 for _ in range(count)]):.1%}"
        )

    heading(f"Rejections at the 5% level, in {runs} runs", "Rows a group", *KINDS, "A bump")
    for n in (50, 200):
        row(str(n), *(share(kind, n, runs) for kind in KINDS), share("wave", n, runs, bump))


if __name__ == "__main__":
    main(__doc__, 400, rejections)

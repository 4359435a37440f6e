"""Which ends a window holds, and how many rows it needs."""

from typing import NamedTuple

from .. import _core
from .options import Options, one_of, whole_number
from .window import Neighbors

MOST_ROWS = 2**31 - 1


class Rule(NamedTuple):
    closed: str = "both"
    min_samples: int = 1
    ddof: int = 0


PLAIN = Rule()


def read_rule(
    bandwidth: object, options: Options, closed: object, min_samples: object, ddof: object = 0
) -> Rule:
    if closed is PLAIN.closed and min_samples is PLAIN.min_samples and ddof is PLAIN.ddof:
        return PLAIN
    rule = Rule(
        one_of("closed", closed, _core.CLOSED),
        max(whole_number("min_samples", min_samples, 0, MOST_ROWS), 1),
        whole_number("ddof", ddof, 0, MOST_ROWS),
    )
    if rule.closed != "both" and not options.past:
        raise ValueError(f'closed="{closed}" is for a window of the past. Pass side="past".')
    counted = isinstance(getattr(bandwidth, "bandwidth", bandwidth), Neighbors)
    if counted and options.kernel == "uniform" and rule.closed in ("right", "neither"):
        raise ValueError(
            f'closed="{closed}" would leave out the last of the Neighbors. Ask for one fewer.'
        )
    return rule


def refuse_rule(rule: Rule, cause: str) -> None:
    """For a fit with no one window."""
    if rule.min_samples > 1:
        raise ValueError(f"min_samples counts the rows of one window on a line, but {cause}.")

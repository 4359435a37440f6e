"""Labels that put the rows in groups."""

import numpy as np

from .arrays import Rows, refuse
from .containers import unwrapped


def read_groups(groups: object, size: int) -> Rows | None:
    """A number for each group, or None if each row is its own."""
    labels = np.asarray(unwrapped("groups", groups)[0])
    if labels.shape != (size,):
        raise ValueError(f"groups must have shape ({size},), not {labels.shape}.")
    try:
        masked = np.ma.getmaskarray(groups if isinstance(groups, np.ma.MaskedArray) else labels)
        refuse("groups", (labels != labels) | masked, "missing", "Give each row a label.")
        names, numbers = np.unique(labels, return_inverse=True)
    except TypeError:
        raise TypeError("groups must hold labels of one kind, with none missing.") from None
    if len(names) < 2:
        raise ValueError("groups has one label, so there is nothing to compare its rows with.")
    return None if len(names) == size else numbers

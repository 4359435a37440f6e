"""Imports of the optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Name the extra to install, if an import within fails."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f'{error}. This needs the extra "{name}": pip install "kernsmooth-core[{name}]"'
        ) from error

"""Imports of the optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

# What an extra installs, where that is not its name. A hint that names these works however the
# package itself was installed.
REQUIREMENTS = {"plot": "matplotlib", "sklearn": "scikit-learn", "dask": '"dask[array,dataframe]"'}


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Name the extra to install, if an import within fails."""
    try:
        yield
    except ImportError as error:
        wanted = REQUIREMENTS.get(name, name)
        raise ImportError(
            f'{error}. This needs the extra "{name}": pip install {wanted}'
        ) from error

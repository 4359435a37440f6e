"""The tasks that smooth a sorted series, and the collection that holds them.

One task smooths a chunk's interior and cuts off its ends. Another takes the ends of the chunks
beside it, and finishes. A halo may span any number of chunks. If halos are handed along for that,
nothing finishes until all has begun, and the whole result is held. So where it can, a task makes
the further chunks again itself.
"""

from operator import getitem
from typing import Any

import dask.array
import numpy as np
from dask.base import tokenize
from dask.core import istask
from dask.optimization import cull
from dask.sizeof import sizeof

from .chunks import Chunks, is_frame
from .halos import Smoother

Graph = dict[Any, Any]

HELD_BYTES = 2**27  # of y, below which a cluster may as well hold all of it
RECIPE_BYTES = 2**24  # above which a graph holds the data themselves, and is no recipe for them


class Recipes:
    """Lets a task make the parts of any chunks."""

    def __init__(self, graph: Graph, keys: list[Any]) -> None:
        self._graph, self._keys = graph, keys

    def __call__(self, places: range) -> Any:
        keys = [self._keys[place] for place in places]
        return dask.get(cull(self._graph, keys)[0], keys)

    def __getitem__(self, place: int) -> Any:
        return self(range(place, place + 1))[0]

    @property
    def usable(self) -> bool:
        """Whether each chunk is made on its own, as from a file."""
        if len(self._keys) < 3 or sum(map(sizeof, self._graph.values())) > RECIPE_BYTES:
            return False
        seen = set[Any]()
        for key in self._keys:
            tasks = {key for key, node in cull(self._graph, [key])[0].items() if istask(node)}
            if tasks & seen:
                return False
            seen |= tasks
        return True


def layer(name: str, smoother: Smoother, keys: list[Any], graph: Graph | None) -> Graph:
    """The tasks (name, i), from the keys of the chunks' parts and any graph that may be rerun."""
    recipes, count = graph and Recipes(graph, keys), len(keys)
    make = f"recipes-{name}" if recipes and recipes.usable else None
    tasks: Graph = {make: recipes} if make else {}
    begun, state, ends = f"begin-{name}", f"state-{name}", (f"first-{name}", f"last-{name}")
    for i, key in enumerate(keys):
        # Made within this task, a chunk never has to move to another worker.
        tasks[begun, i] = (smoother.begin, (getitem, make, i) if make else key)
        for field, part in enumerate((state, *ends)):
            tasks[part, i] = (getitem, (begun, i), field)
        halos = []
        for last, near in ((True, i - 1), (False, i + 1)):
            halo = (ends[last], near) if 0 <= near < count else None
            if halo and not make:
                further = (f"halo-{halo[0]}", near) if 0 < near < count - 1 else None
                halo, own = (f"halo-{halo[0]}", i), halo
                tasks[halo] = (smoother.handed_on, last, further, own)
            halos.append(halo)
        tasks[name, i] = (smoother.finish, (state, i), *halos, make, i, count)
    return tasks


def smoothed(smoother: Smoother, chunks: Chunks) -> Any:
    y = chunks.inputs["y"]
    if is_frame(y):
        from .frames import aligned

        return aligned(smoother, chunks)
    parts, name = chunks.parts(), "smooth-" + tokenize(smoother, chunks)
    graph, held = dict(parts[0].__dask_graph__()), chunks.persisted or y.nbytes < HELD_BYTES
    tasks = layer(name, smoother, [part.key for part in parts], None if held else graph)
    if y.ndim > 1:
        tasks |= {(name, i, 0): tasks.pop((name, i)) for i in range(len(parts))}
    return dask.array.Array(graph | tasks, name, y.chunks, np.float64)

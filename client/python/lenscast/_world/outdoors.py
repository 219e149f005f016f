"""A world's calls about terrain, scatter and refresh. docs/outdoors.md explains their keys."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._assets.arrays import mismatch, numbers
from .._camera.projection import Floats
from .._errors import Error
from .._json import Json
from .._text import PathLike
from .._transport.wire import arrays_of, attach
from .captures import without_none
from .handle import WorldHandle
from .journal import JournalEntry, JournalReader
from .object import WorldObject

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..keys import ScatterOptions, TerrainOptions

_MOST_POINTS = 1 << 20


class Ground(NamedTuple):
    """One row for each point. Off the terrain they are NaN, and `layer` is -1."""

    height: Floats
    normal: NDArray[np.float32]
    layer: NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Terrain:
    """A terrain at the moment it was asked for. `size` and `samples` are along x, then y."""

    size: tuple[float, float]
    samples: tuple[int, int]
    layers: list[str]
    edit_revision: int
    crc: int
    heights: NDArray[np.float32] | None = field(default=None, repr=False)
    layer_map: NDArray[np.uint8] | None = field(default=None, repr=False)


@dataclass(frozen=True, eq=False)
class Instances:
    """A scatter's instances, one row each, row by row of its lattice."""

    ids: NDArray[np.uint32]
    positions: Floats
    yaw_deg: Floats
    scale: Floats

    def __len__(self) -> int:
        return len(self.ids)


class Outdoors(WorldHandle):
    def add_terrain(
        self,
        name: str,
        heights: ArrayLike | PathLike | None = None,
        size: ArrayLike | None = None,
        **keys: Unpack[TerrainOptions],
    ) -> WorldObject:
        """Add a height field of `size` metres, from `heights[j, i]` at rising y and x, or `noise`.

        Also takes `height_range`, `layers`, `layer_map`, and an object's `position` and look.
        """
        from ..keys import TerrainKeys

        given = {**keys, "heights": heights, "size": size}
        return self._spawn(_sorted(name, "terrain", TerrainKeys, given))

    def add_scatter(
        self,
        name: str,
        terrain: str,
        *,
        shape: str | None = None,
        model: PathLike | None = None,
        density: float | None = None,
        seed: int | None = None,
        cell_size: float | None = None,
        refresh: bool = True,
        on_paint: bool | None = None,
        margin: float | None = None,
        throttle_s: float = 0,
        **keys: Unpack[ScatterOptions],
    ) -> WorldObject:
        """Put instances of a `shape`, `model` or `mesh` on a terrain, each with its own id.

        Args:
            density: Candidates in a square metre. `grid` makes rows instead.
            cell_size: Metres. An edit then redoes only the cells under it.
            refresh: Whether the instances follow edits of the ground.
            on_paint: Whether painting is such an edit; by default, if `layers` is given.
            margin: Metres by which a changed box grows.
            throttle_s: The least time between two refreshes. A capture does not wait for it.
            keys: The rest of the rule, and an object's keys for geometry and look.
        """
        from ..keys import Scatter

        given: Json = dict(keys, terrain=terrain, shape=shape, model=model, density=density)
        given.update(seed=seed, cell_size=cell_size, refresh=refresh, on_paint=on_paint)
        given.update(margin=margin, throttle_s=throttle_s)
        return self._spawn(_sorted(name, "scatter", Scatter, given))

    def sculpt(
        self,
        name: str,
        center: ArrayLike,
        radius: float,
        amount: float,
        mode: str = "raise",
        hardness: float = 0,
        height: float | None = None,
    ) -> int:
        """`raise` or `lower` a disc by `amount` metres, or `smooth` or `flatten` it by that share.

        The brush fades from `hardness` * `radius` outwards. `height` is what `flatten` goes to; by
        default the centre's.
        """
        brush = without_none(amount=amount, mode=mode, hardness=hardness, height=height)
        return self._edit("terrain.sculpt", name=name, center=center, radius=radius, **brush)

    def paint(self, name: str, center: ArrayLike, radius: float, layer: str) -> int:
        """Give the samples in a disc the layer of that name."""
        return self._edit("terrain.paint", name=name, center=center, radius=radius, layer=layer)

    @contextmanager
    def stroke(self, name: str) -> Iterator[None]:
        """Make the edits of a terrain within a `with` block one stroke."""
        self._call("terrain.stroke", name=name, open=True)
        try:
            yield
        finally:
            with suppress(Error):  # The stroke has ended with its terrain, or will by itself.
                self._call("terrain.stroke", name=name, open=False)

    def ground(self, name: str, points: ArrayLike) -> Ground:
        """A terrain's height, normal and layer at (N, 2) points of the world."""
        wanted = "points must be rows of x and y"
        array = numbers(points, "points", wanted)
        if array.shape[1:] != (2,) and array.shape != (0,):
            raise mismatch(wanted, array)
        pieces = []
        for start in range(0, max(len(array), 1), _MOST_POINTS):
            piece = np.ascontiguousarray(array[start : start + _MOST_POINTS], "<f8").reshape(-1, 2)
            attachments: list[memoryview] = []
            params = {"name": name, "points": attach(piece, attachments)}
            pieces.append(arrays_of(self._ask("terrain.sample", params, attachments)))
        return Ground(*(np.concatenate([piece[key] for piece in pieces]) for key in Ground._fields))

    def terrain(self, name: str, *, arrays: bool = False) -> Terrain:
        """Describe a terrain. `arrays` adds its `heights` and `layer_map`."""
        reply = self._ask("terrain.describe", {"name": name, "arrays": arrays})
        result = reply.header["result"]
        return Terrain(
            tuple(result["size"]),
            tuple(result["samples"]),
            result["layers"],
            result["edit_revision"],
            result["crc"],
            **arrays_of(reply),
        )

    def instances(self, name: str, near: ArrayLike | None = None) -> Instances:
        """A scatter's instances, once refreshed. A runtime one needs a position, `near`."""
        reply = self._ask("scatter.instances", without_none(name=name, near=near))
        return Instances(**arrays_of(reply))

    def settle(self) -> None:
        """Run every refresh that is owed, whatever its throttle, and wait for it."""
        self._call("world.settle")

    def journal(self) -> JournalReader:
        """A reader of the changes from now on."""
        return JournalReader(self)

    def configure_refresh(
        self, *, paused: bool | None = None, journal_capacity: int | None = None
    ) -> None:
        """Stop or start the listener's ticks and clock, or set the journal's length."""
        params = without_none(paused=paused, journal_capacity=journal_capacity)
        self._call("refresh.configure", **params)

    def tick(self, seconds: float = 0) -> None:
        """Advance the listener's clock, and have it tick once."""
        self._call("refresh.tick", seconds=seconds)

    def feed(self, entry: JournalEntry | Mapping[str, Any]) -> None:
        """Give the listener an entry that is not in the journal. A dict needs only `changed`."""
        self._call("refresh.feed", entry=entry)


def _sorted(name: str, kind: str, own_keys: type, keys: Json) -> Json:
    """An object's entry, with its `own_keys` under `kind`."""
    entry: Json = {"name": name, kind: {}}
    known = list(own_keys.__annotations__)
    for key, value in without_none(**keys).items():
        # A misspelt one goes there too, so that the server suggests the right word.
        own = key in known or get_close_matches(key, known, cutoff=0.8)
        (entry[kind] if own else entry)[key] = value
    return entry

"""Many simulations of one model, drawn in one request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..._errors import Error, InvalidArgumentError
from ..._json import Json
from ..._session.client import Client
from ..._world.captures import DEFAULT_PASSES, Passes
from ..._world.edits import Edits
from ..._world.steps import Batch
from .bridge import MujocoBridge
from .mirror import update


class MujocoBatch:
    """A world for each simulation. Meshes and textures that are alike are stored once.

    Args:
        models: One `MjModel` for all, or one for each of `datas`, with its own colours, sizes,
            lights, lenses and assets.
        width: With `height`, the size of every camera.
        options: `MujocoBridge`'s `groups`, `site_groups` and `look`.

    Attributes:
        bridges: One for each simulation.
    """

    def __init__(
        self,
        client: Client,
        models: Any,
        datas: Iterable[Any],
        width: int = 640,
        height: int = 480,
        **options: Any,
    ) -> None:
        states = list(datas)
        listed = list(models) if isinstance(models, Iterable) else [models] * len(states)
        if not states or len(listed) != len(states):
            raise InvalidArgumentError(
                f"give some datas, and one model or as many, not {len(states)} and {len(listed)}"
            )
        self._client = client
        self._worlds = [client.world() for _ in states]
        try:
            self.bridges = [
                MujocoBridge(world, model, data, camera_size=(width, height), **options)
                for world, model, data in zip(self._worlds, listed, states)
            ]
        except BaseException:
            with suppress(Error):
                self.close()
            raise

    def step(
        self, cameras: str | Sequence[str] = (), passes: Passes = DEFAULT_PASSES, **options: Any
    ) -> Batch:
        """Send what has changed in every simulation, and capture its cameras of those names.

        It is one round trip, and all or nothing. The options are `Client.step`'s.
        """
        views = [bridge._view() for bridge in self.bridges]
        time = options.pop("time", [bridge._data.time for bridge in self.bridges])

        def request(edits: Edits, written: list[Json]) -> Batch:
            params = {"edits": [edit or None for edit in written], "time": time}
            return self._client._step(
                self._worlds, params, edits.attachments, cameras, passes, dict(options)
            )

        return update([bridge._mirror for bridge in self.bridges], views, request)

    def geoms(self, instance: ArrayLike) -> NDArray[np.int32]:
        """MuJoCo's geom for each id of a batch's `instance` pass, or -1."""
        return np.stack([bridge.geoms(ids) for bridge, ids in self._each(instance)])

    def bodies(self, instance: ArrayLike) -> NDArray[np.int32]:
        """The same for its bodies."""
        return np.stack([bridge.bodies(ids) for bridge, ids in self._each(instance)])

    def close(self) -> None:
        """Delete the worlds."""
        while self._worlds:
            self._worlds.pop().delete()
        for bridge in getattr(self, "bridges", ()):
            bridge._closed = True

    def _each(self, instance: ArrayLike) -> Iterable[tuple[MujocoBridge, Any]]:
        ids = np.asarray(instance)
        if ids.shape[:1] != (len(self.bridges),):
            raise InvalidArgumentError(f"give the ids of all {len(self.bridges)} simulations")
        return zip(self.bridges, ids)

"""What one camera saw."""

from __future__ import annotations

import io
from pathlib import Path
from typing import TYPE_CHECKING

from .._camera.camera import Space
from .._camera.lens import positive
from .._text import PathLike
from .point_cloud import PointCloud, cloud_of

if TYPE_CHECKING:  # Most programs never need Pillow, so methods import what uses it.
    from PIL.Image import Image

from .passes import FrameData


class Frame(FrameData):
    """One camera's passes by name, as writable NumPy arrays that belong to the caller.

    Attributes:
        revision: The state of the world that the frame shows.
        time: The world's time in that state, in seconds.
        sequence: A stream's count of frames, from 0; None for a capture.
        tier: The tier of an adaptive stream at this frame; otherwise None.
        dropped: How many of a stream's frames have been skipped so far.
        reflector: The list and the index of the planar reflector that was drawn, or None.
    """

    def point_cloud(self, space: Space = "world", *, source: str | None = None) -> PointCloud:
        """The points that were hit, in the `world`'s axes or the `camera`'s.

        `source` is the first of `distance`, `depth` and `depth_noisy` that the frame has.
        """
        return cloud_of(self, space, source)

    def save(self, folder: PathLike, *, depth_unit: float | None = None) -> None:
        """Write every pass without loss, and `frame.json` with the camera and the objects.

        Depth and distance also get a 16-bit PNG in steps of `depth_unit` metres: by default the
        fewest whole millimetres that reach. An earlier frame in the folder is replaced, and no
        other file.
        """
        from .files import frame_files
        from .folder import write_frame

        unit = None if depth_unit is None else positive("depth_unit", depth_unit)
        write_frame(Path(folder).expanduser(), frame_files(self, unit))

    def preview(self) -> Image:
        """The picture with masks, boxes and names from `object_info`, or else from `instance`."""
        from .preview import draw_overlay

        return draw_overlay(self)

    def sheet(self) -> Image:
        """All passes side by side, in colours that a person can read. A notebook shows this."""
        from .preview import draw_sheet

        return draw_sheet(self)

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.sheet().save(file, "PNG", compress_level=3)
        return file.getvalue()

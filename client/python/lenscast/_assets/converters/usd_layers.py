"""Lists the layers that one USD layer refers to, in any of its variants. It writes nothing."""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

from pxr import Sdf, Tf

from .job import Job


def convert(job: Job) -> Path:
    with suppress(Tf.ErrorException):  # Reading it as a model will say what is wrong.
        if layer := Sdf.Layer.FindOrOpen(str(job.source)):
            named = layer.GetCompositionAssetDependencies()
            job.sources += [job.source.parent / path for path in named if path]
    return job.source

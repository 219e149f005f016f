"""The client of Lenscast, a capture server for computer-vision data.

import lenscast

with lenscast.launch() as client:
    world = client.world()
    world.spawn("crate", shape="box")
    frame = world.capture(lenscast.Camera(eye=(2, -3, 2), target=(0, 0, 0)))
    frame["rgb"], frame["depth"], frame.mask("crate")
"""

import importlib
from typing import TYPE_CHECKING

from ._assets.uploads import ModelWarning
from ._camera.camera import Camera, lidar
from ._errors import (
    BadModelError,
    BudgetExceededError,
    ClosedError,
    ConnectionFailedError,
    ConnectionLostError,
    DeadlineExceededError,
    Error,
    ForbiddenError,
    ForkedError,
    InvalidArgumentError,
    InvalidSurfaceMeshError,
    LaunchError,
    LimitExceededError,
    MissingExtraError,
    NameTakenError,
    NotFoundError,
    ProtocolError,
    RenderFailedError,
    RequestTimeoutError,
    ShuttingDownError,
    StaleHandleError,
    UnauthorizedError,
    UnsupportedVersionError,
    WrongModeError,
)
from ._frame.frame import Frame
from ._frame.palette import palette_color
from ._frame.point_cloud import PointCloud
from ._frame.truth import Keypoint, ObjectTruth, Reflection, SurfaceView
from ._session.client import Client, connect
from ._session.events import Events
from ._session.launch import launch
from ._world.journal import Changes, JournalEntry, JournalReader
from ._world.object import WorldObject
from ._world.outdoors import Ground, Instances, Terrain
from ._world.robot import Robot
from ._world.state import State
from ._world.steps import Batch
from ._world.stream import Stream
from ._world.surface import Surface
from ._world.world import World

__version__ = "0.2.0"

__all__ = [
    "BadModelError",
    "Batch",
    "BudgetExceededError",
    "Camera",
    "Changes",
    "Client",
    "ClosedError",
    "ConnectionFailedError",
    "ConnectionLostError",
    "DeadlineExceededError",
    "Error",
    "Events",
    "ForbiddenError",
    "ForkedError",
    "Frame",
    "Ground",
    "Instances",
    "InvalidArgumentError",
    "InvalidSurfaceMeshError",
    "JournalEntry",
    "JournalReader",
    "Keypoint",
    "LaunchError",
    "LimitExceededError",
    "MissingExtraError",
    "ModelWarning",
    "NameTakenError",
    "NotFoundError",
    "ObjectTruth",
    "PointCloud",
    "ProtocolError",
    "Reflection",
    "RenderFailedError",
    "RequestTimeoutError",
    "Robot",
    "ShuttingDownError",
    "StaleHandleError",
    "State",
    "Stream",
    "Surface",
    "SurfaceView",
    "Terrain",
    "UnauthorizedError",
    "UnsupportedVersionError",
    "World",
    "WorldObject",
    "WrongModeError",
    "connect",
    "launch",
    "lidar",
    "palette_color",
]

if not TYPE_CHECKING:  # A type checker would take any misspelt name for this.

    def __getattr__(name):
        if name not in ("aio", "bridges", "dataset", "ros"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return importlib.import_module(f".{name}", __name__)  # They are slow to import.

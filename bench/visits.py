"""The soak's clients. Each visit connects, loads, captures and leaves, and checks every frame.

Every camera looks straight down, from a height of its own, at a floor whose left half is covered
by a slab. So each frame's right depths, ids and colours are known, and differ from the last's.
"""

from __future__ import annotations

import io
import random
import socket
import struct
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

import lenscast
from workloads import Scene

LIGHTS: list[dict[str, Any]] = [
    {"type": "ambient", "intensity": 1}
]  # Under which a matt surface shows its own colour.
FLOOR: dict[str, Any] = {
    "name": "floor",
    "shape": "plane",
    "size": (200, 200),
    "color": (0.2, 0.4, 0.6),
}
FLOOR_RGB = (51, 102, 153)
CORNERS = [(-2, -2), (0, -2), (0, 2), (-2, 2)]
CEILING, LANE = 3, 10  # In shared worlds each player keeps to its own lane along y.
PLAYERS = 3
BATCH = 6
OPTIONS: list[dict[str, Any]] = [
    {},
    {"object_info": "amodal"},
    {"compression": "zstd"},
    {"encoding": {"rgb": "png"}},
    {"quality": {"antialias": "fxaa"}},
]
LAB_SCENE = {"lights": LIGHTS, "objects": [FLOOR]}
UNREALCV_SCENE = {
    "objects": [FLOOR],
    "cameras": {f"eye{player}": {"width": 16, "height": 12} for player in range(PLAYERS)},
}
_UNREALCV_MAGIC = 0x9E2B83C1


class WrongFrameError(Exception):
    pass


def expect(what: str, found: Any, right: Any, within: float = 0) -> None:
    if not np.abs(np.subtract(found, right, dtype=float)).max() <= within:
        raise WrongFrameError(f"{what} should be {right}, but holds {np.unique(found)[:8]}")


@dataclass
class Visit:
    number: int
    player: int
    address: tuple[str, int]
    unrealcv_port: int
    folder: Path

    def __post_init__(self) -> None:
        self.turn = self.number // len(KINDS)  # Among those of its kind.
        self.random = random.Random(self.number)
        self.top = self.random.uniform(0.3, 0.5)  # So that no two visits' models are the same.
        self.rgb = [self.random.randrange(256) for _ in range(3)]
        self.size = self.random.randrange(8, 33, 2), self.random.randrange(6, 25)
        if self.random.random() < 0.4:  # Large enough to travel by shared memory.
            self.size = self.random.randrange(48, 65, 2), self.random.randrange(32, 41)

    @contextmanager
    def world(self, name: str | None = None) -> Iterator[lenscast.World]:
        with self.connect() as client:
            yield client.world(name)

    def connect(self) -> lenscast.Client:
        return lenscast.connect(
            *self.address, timeout=120, shared_memory=self.random.random() < 0.8
        )

    def camera(self, y: float = 0) -> lenscast.Camera:
        pose = np.diag([1.0, -1, -1, 1])
        pose[1:3, 3] = y, self.random.uniform(1, 1.5)
        return lenscast.Camera(*self.size, fov_x_deg=30, pose=pose)

    def slab(self, name: str = "slab", y: float = 0) -> dict[str, Any]:
        """Arrays and a texture that the server has never seen."""
        mesh = {
            "vertices": [(*corner, self.top) for corner in CORNERS],
            "faces": [(0, 1, 2), (0, 2, 3)],
            "uv": np.zeros((4, 2)),
        }
        texture = np.full((64, 64, 3), self.rgb, np.uint8)
        return {"name": name, "mesh": mesh, "texture": texture, "position": (0, y, 0)}

    def scene(self, *objects: Mapping[str, Any]) -> Scene:
        return {"lights": LIGHTS, "objects": list(objects or (FLOOR, self.slab()))}

    def write(self, extension: str, text: str) -> Path:
        path = self.folder / f"player{self.player}.{extension}"
        path.write_text(text)
        return path

    def check(
        self,
        passes: Any,
        height: float,
        lift: float = 0,
        slab_id: int = 2,
        floor_rgb: Any = FLOOR_RGB,
    ) -> None:
        depth, ids, rgb = passes["depth"], passes["instance"], passes["rgb"]
        half = depth.shape[1] // 2  # An adaptive stream's width may be odd.
        expect("the slab's depth", depth[:, :half], height - self.top - lift, 1e-4)
        expect("the floor's depth", depth[:, -half:], height, 1e-4)
        expect("the slab's id", ids[:, :half], slab_id)
        expect("the floor's id", ids[:, -half:], 1)
        expect("the colours at the sides", rgb[:, (0, -1)], (self.rgb, floor_rgb), 1)

    def capture(self, world: lenscast.World, y: float = 0, slab_id: int = 2) -> int:
        camera = self.camera(y)
        self.check(world.capture(camera), camera.pose[2, 3], slab_id=slab_id)
        return 1


# Each of these yields how many frames it has just checked, for as long as it is asked.
Captures = Generator[int, None, None]


def blocking(visit: Visit) -> Captures:
    corners = "".join(f"v {x} {y} {visit.top}\n" for x, y in CORNERS)
    model = visit.write("obj", corners + "f 1 2 3 4\n")
    slab = {"name": "slab", "model": model, "color": np.divide(visit.rgb, 255)}
    with visit.world() as world:
        world.load(visit.scene(FLOOR, slab))
        while True:
            yield visit.capture(world)


def pipelined(visit: Visit) -> Captures:
    """It edits between cameras, and leaves with captures still queued."""
    asked = []
    with visit.world() as world:
        world.load(visit.scene())

        def cameras() -> Iterator[lenscast.Camera]:
            for index in count():
                lift = index // 8 % 10 / 100
                if index % 8 == 0:
                    world.update({"slab": {"position": (0, 0, lift)}})
                camera = visit.camera()
                asked.append((camera.pose[2, 3], lift))
                yield camera

        for frame in world.capture_many(cameras(), **OPTIONS[visit.turn % len(OPTIONS)]):
            visit.check(frame, *asked.pop(0))
            yield 1


def streaming(visit: Visit) -> Captures:
    # Few are adaptive, as their tiers keep them slow. Every fifth falls to each player in turn.
    camera, adaptive = visit.camera(), visit.turn % 5 == 0
    heights = [camera.pose[2, 3]]
    with visit.world() as world:
        world.load(visit.scene())
        with world.stream(camera, fps=1000, adaptive=adaptive) as frames:
            for index, frame in enumerate(frames):
                height = frame.camera.pose[2, 3]
                expect("a streamed camera's error", min(abs(height - h) for h in heights), 0, 1e-6)
                visit.check(frame, height)
                if index % 10 == 0:
                    camera = visit.camera()
                    heights.append(camera.pose[2, 3])
                    frames.update(camera)
                yield 1


def stepping(visit: Visit) -> Captures:
    with visit.connect() as client:
        worlds, poses = [client.world() for _ in range(BATCH)], np.tile(np.eye(4), (BATCH, 1, 1, 1))
        for world in worlds:
            world.load(visit.scene())
        while True:
            camera, lifts = visit.camera(), [visit.random.uniform(0, 0.1) for _ in worlds]
            poses[:, 0, 2, 3] = lifts
            batch = client.step(worlds, ["slab"], poses, cameras=[camera])
            for index, lift in enumerate(lifts):
                visit.check(
                    {name: batch[name][index, 0] for name in batch}, camera.pose[2, 3], lift
                )
            yield BATCH


def robot(visit: Visit) -> Captures:
    """The slab is a link on a sliding joint."""
    model = visit.write(
        "urdf",
        f"""<robot name="lift"><link name="base"/><link name="slab"><visual>
        <origin xyz="-1 0 {visit.top / 2}"/><geometry><box size="2 4 {visit.top}"/></geometry>
        <material name="paint"><color rgba="{" ".join(str(c / 255) for c in visit.rgb)} 1"/>
        </material></visual></link><joint name="up" type="prismatic"><parent link="base"/>
        <child link="slab"/><axis xyz="0 0 1"/><limit lower="0" upper="1"/></joint></robot>""",
    )
    with visit.world() as world:
        world.load(visit.scene(FLOOR, {"name": "slab", "model": model}))
        while True:
            camera, lift = visit.camera(), visit.random.uniform(0, 0.1)
            frame = world.step(joints={"slab": {"up": lift}}, cameras=camera)
            visit.check(frame, camera.pose[2, 3], lift)
            yield 1


def terrain(visit: Visit) -> Captures:
    """The floor is level ground. Its plants and its hollows are under the slab."""
    with visit.world() as world:
        world.configure(lights=LIGHTS)
        world.add_terrain("floor", heights=np.zeros((33, 17)), size=(2, 4), color=FLOOR["color"])
        world.spawn(**visit.slab())
        plants: dict[str, Any] = {"shape": "box", "size": (0.03,) * 3, "region": (-1, -1, -0.1, 1)}
        world.add_scatter("plants", "floor", density=20, cell_size=0.5, seed=visit.number, **plants)
        for index in count():
            if index % 25 == 0:
                world.sculpt("floor", (-0.5, visit.random.uniform(-0.5, 0.5)), 0.25, 0.01, "lower")
            yield visit.capture(world)


def mirror(visit: Visit) -> Captures:
    """The floor is a mirror, and shows a ceiling."""
    ceiling = {**FLOOR, "name": "ceiling", "position": (0, 0, CEILING)}
    with visit.world() as world:
        floor = {**FLOOR, "size": (4, 4), "surface": {"mode": "mirror"}}
        world.load(visit.scene(floor, visit.slab(), ceiling))
        while True:
            camera = visit.camera()
            frame = world.capture(
                camera, ["rgb", "depth", "instance", "seen_instance", "seen_depth"]
            )
            height, half = camera.pose[2, 3], camera.width // 2
            visit.check(frame, height)
            expect("the reflection's id", frame["seen_instance"][:, half:], 3)
            expect("the reflection's depth", frame["seen_depth"][:, half:], height + CEILING, 1e-3)
            yield 1


def shared(visit: Visit) -> Captures:
    """In the world `lab`, which other players edit meanwhile. It tidies up after the killed."""
    name, y = f"slab{visit.player}", LANE * visit.player
    with visit.world("lab") as world:
        if name in world.objects():
            world.remove(name)
        slab_id = world.spawn(**visit.slab(name, y)).id
        while True:
            yield visit.capture(world, y, slab_id)


def named(visit: Visit) -> Captures:
    """In a shared world that outlives the session that loads it."""
    name = f"bench{visit.player}"
    with visit.world(name) as world:
        world.load(visit.scene())
    with visit.world(name) as world:
        try:
            while True:
                yield visit.capture(world)
        finally:
            world.delete()


def unrealcv(visit: Visit) -> Captures:
    """A cube of one metre is sunk into the floor. Lengths are centimetres, and y is reversed."""
    name, y, numbers = f"cube{visit.player}", -100 * LANE * visit.player, count()
    eye = f"/camera/{visit.player}"
    address = (visit.address[0], visit.unrealcv_port)
    with socket.create_connection(address, 120) as link, link.makefile("rb") as replies:

        def receive() -> bytes:
            return replies.read(struct.unpack("<II", replies.read(8))[1])

        def ask(*commands: str) -> bytes:
            texts = [f"{next(numbers)}:{command}".encode() for command in commands]
            link.sendall(b"".join(struct.pack("<II", _UNREALCV_MAGIC, len(t)) + t for t in texts))
            return [receive() for _ in texts][-1].partition(b":")[2]

        receive()
        ask(
            f"vset /object/{name}/destroy",
            f"vset /objects/spawn CubeActor {name} 0 {y - 50} {100 * visit.top - 50}",
            f"vset {eye}/rotation -90 0 0",
            f"vset {eye}/fov 30",
        )
        while True:
            height = visit.random.uniform(100, 150)
            reply = ask(f"vset {eye}/location 0 {y} {height}", f"vget {eye}/depth npy")
            left, right = np.hsplit(np.load(io.BytesIO(reply)), 2)
            expect("the cube's depth", left, height - 100 * visit.top, 0.01)
            expect("the floor's depth", right, height, 0.01)
            yield 1


KINDS: tuple[Callable[[Visit], Captures], ...] = (
    blocking,
    pipelined,
    streaming,
    stepping,
    robot,
    terrain,
    mirror,
    shared,
    named,
    unrealcv,
)

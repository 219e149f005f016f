"""The `edits` of a step, as docs/protocol/robots.md describes them."""

import json

import numpy as np
import pytest

import lenscast
from oracle.raycast import random_rotation, rigid
from support import FLAT_LIGHT
from support.raw_client import RawClient

CAMERA = lenscast.Camera(32, 24, position=(0, 0, -4))
CORNERS = np.float32([(-9, -9, 0), (9, -9, 0), (0, 9, 0)])
NORMALS = np.float32([(0, 0, -1)] * 3)


class Stepper(RawClient):
    def __init__(self, address):
        super().__init__(address)
        self.world = self.open_world(
            {"lights": FLAT_LIGHT, "objects": [{"name": "old", "shape": "box"}]}
        )
        self.attached = []

    def array(self, values, dtype="float32"):
        values = np.asarray(values, dtype)
        self.attached.append(values.tobytes())
        return {"attachment": len(self.attached) - 1, "dtype": dtype, "shape": values.shape}

    def table(self, names, keys, values):
        return {"names": names.split(), "keys": keys.split(), "values": self.array(values)}

    def send_with_arrays(self, method, **params):
        attached, self.attached = self.attached, []
        return self.ask(method, *attached, **params)

    def step(self, **edits):
        keys = {"cameras": [CAMERA.to_dict()], "passes": ["rgb", "depth"], "edits": edits}
        return self.send_with_arrays("world.step", world=self.world, **keys)

    def middle(self, **edits):
        reply = self.step(**edits)
        assert "result" in reply, reply
        rgb, depth = reply["attachments"]
        return list(rgb[3 * 400 :][:3]), np.frombuffer(depth, "f4")[400]

    def triangle(self, **keys):
        mesh = {"vertices": self.array(CORNERS), "faces": self.array([(0, 1, 2)], "uint32")}
        mesh.update(normals=self.array(NORMALS), uv=self.array(CORNERS[:, :2]), **keys)
        return self.send_with_arrays("model.upload", mesh=mesh)["result"]["model"]

    def moved(self, depth):
        return {
            "vertices": self.array(np.add(CORNERS, (0, 0, depth - 4))),
            "normals": self.array(NORMALS),
        }

    def objects(self):
        return json.dumps(self.call("world.objects", world=self.world))


@pytest.fixture
def raw(client):
    with Stepper(client.address) as stepper:
        yield stepper


def test_tables_spawn_place_and_paint_in_one_revision(raw):
    pose = rigid(random_rotation(np.random.default_rng(0)), (1, 2, 9))
    row = [*pose[:3, 3], *pose[:3, :3].ravel(), 1, 2, 3]
    before = raw.call("world.stats", world=raw.world)["revision"]
    tables = [raw.table("new", "pose scale", [row]), raw.table("old", "color", [(0, 1, 0)])]
    assert raw.middle(spawn={"new": "thing"}, tables=tables) == ([0, 255, 0], 3.5)
    listing = json.loads(raw.objects())
    new = listing["objects"][1]
    assert (new["label"], new["visible"], new["scale"]) == ("thing", False, [1, 2, 3])
    assert np.allclose(new["pose"], pose, atol=1e-6) and listing["revision"] == before + 1
    unpainted = raw.middle(tables=[raw.table("old", "color", [[np.nan] * 3])])[0]
    assert len(set(unpainted)) == 1


def test_a_deformed_mesh_is_its_objects_alone(raw):
    uploads = [raw.triangle(deformable=True)]
    tables = [raw.table("old new", "model visible", [(0, 1)] * 2)]
    assert raw.middle(uploads=uploads, spawn={"new": None}, tables=tables)[1] == 4
    assert raw.middle(deform={"old": raw.moved(2)})[1] == pytest.approx(2)
    assert raw.middle(deform={"old": raw.moved(7)})[1] == 4


def test_settings_come_with_the_step(raw):
    assert raw.middle(settings={"classic": {}})[0] == [0, 0, 0]


MISTAKES = {
    "'nobody'": lambda raw: {"tables": [raw.table("nobody", "visible", [[1]])]},
    "cannot have the key 'animation'": lambda raw: {
        "tables": [raw.table("old", "animation", [[1]])]
    },
    "'color' twice": lambda raw: {"tables": [raw.table("old", "color color", [[1] * 6])]},
    "values: side 1": lambda raw: {"tables": [raw.table("old", "color", [[1, 1]])]},
    "'color'": lambda raw: {"tables": [raw.table("old", "color", [[0, 0, 7]])]},
    "'scale'": lambda raw: {"tables": [raw.table("old", "scale", [[1, 0, 1]])]},
    "'pose'": lambda raw: {"tables": [raw.table("old", "pose", [[1] * 12])]},
    "'uploads'": lambda raw: {"tables": [raw.table("old", "model", [[0]])]},
    "exists": lambda raw: {"spawn": {"old": None}},
    "'deformable'": lambda raw: {"deform": {"old": raw.moved(2)}},
    "finite": lambda raw: {"deform": {"old": raw.moved(np.inf)}},
    "'quality'": lambda raw: {"settings": {"quality": "high"}},
}


@pytest.mark.parametrize("cause", MISTAKES)
def test_a_mistake_changes_nothing(raw, cause):
    before = raw.objects()
    edits = {"spawn": {"new": None}, "tables": [], **MISTAKES[cause](raw)}
    edits["tables"].insert(0, raw.table("old", "visible", [[0]]))
    assert cause in raw.step(**edits)["error"]["message"]
    assert raw.objects() == before

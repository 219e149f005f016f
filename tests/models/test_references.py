"""`model.references`, and the uploads that follow from it."""

import json
from urllib.parse import unquote_to_bytes

import pytest

import lenscast
from lenscast._assets import references
from support import baked, raises, write_halves
from support import model_files as files
from support.go_between import GoBetween, write_secrets
from support.raw_client import RawClient
from support.urdfs import with_mesh, write


@pytest.fixture(autouse=True)
def new_process():
    references.REMEMBERED.clear()


@pytest.fixture
def raw(server):
    with RawClient(server.address) as session:
        yield session


def listing(contents):
    return [{"name": name, "attachment": index} for index, name in enumerate(contents)]


def encoded(contents):
    return [one.encode() if isinstance(one, str) else one for one in contents.values()]


def ask(raw, contents, **params):
    reply = raw.ask("model.references", *encoded(contents), files=listing(contents), **params)
    result = reply["result"]
    return json.loads(reply["attachments"][result["references"]["attachment"]]), result.get("kept")


def test_each_reference_has_its_role_and_referrer(raw):
    collision = '<collision><geometry><mesh filename="hull.stl"/></geometry></collision></link>'
    link = with_mesh("package://arm/a%20b.dae").replace("</link>", "\n" + collision)
    contents = {
        "a.obj": "v 0 0 0\n  MtlLib a.mtl b.mtl # c.mtl\n# mtllib d.mtl\nmtllib a.mtl",
        "a.mtl": b"newmtl a\nmap_Ka no.png\nmap_Kd -s 2 2 .\\maps\\th\xe9.png\nmap_Ks no.png",
        "a.gltf": '{"buffers": [{"uri": "a%20b.bin"}], "images": [{"uri": "data:,a.png"}]}',
        "a.dae": files.collada(image="file:///C:/&#233;&#x6728;&amp;.png"),
        "a.urdf": f'<robot name="r">{link}</robot>',
        "a.png": "mtllib no.mtl",
        "broken.glb": "glTF",
    }
    found, kept = ask(raw, contents)
    assert kept is None
    assert [(one["referrer"], one["role"], one["name"]) for one in found] == [
        (0, "library", "a.mtl"),
        (0, "library", "b.mtl"),
        (1, "image", "maps/thé.png"),
        (2, "buffer", "a b.bin"),
        (3, "image", "C:/é木&.png"),
        (4, "mesh", "package://arm/a%20b.dae"),
        (4, "hint", "hull.stl"),
    ]
    assert unquote_to_bytes(found[2]["places"][0]) == b"maps/th\xe9.png"
    assert [(one["package"], one["line"]) for one in found[5:]] == [("arm", 1), (None, 2)]
    assert found[5]["places"] == ["a%2520b.dae", "a b.dae"]


def test_kept_files_serve_one_upload_of_their_own_session(raw, server):
    contents = files.textured()
    whole = raw.call("model.upload", *encoded(contents), files=listing(contents))
    assert whole["warnings"] == []

    def keep():
        kept = ask(raw, contents, keep=True)[1]
        return [{**entry, "kept": kept} for entry in listing(contents)]

    entries = keep()
    with RawClient(server.address) as other:
        assert other.refusal("model.upload", files=entries) == "unknown_model"
    assert raw.call("model.upload", files=entries) == whole
    assert raw.refusal("model.upload", files=entries) == "unknown_model"
    assert raw.refusal("model.upload", files=[{**keep()[0], "attachment": 3}]) == "invalid_argument"

    entries = keep()
    raw.open_world()
    assert raw.refusal("model.upload", files=entries) == "unknown_model"
    oldest, *_, newest = (keep() for _ in range(65))
    assert raw.refusal("model.upload", files=oldest) == "unknown_model"
    assert raw.call("model.upload", files=newest) == whole


def test_kept_files_leave_a_session_room_to_work(launch):
    with RawClient(launch(session_memory_mb=16).address) as raw:
        kept = [ask(raw, {"a.obj": bytes(3 << 20)}, keep=True)[1] for _ in range(8)]
    assert kept == [1, 2, *[None] * 6]


def test_a_robot_takes_four_requests_and_no_file_travels_twice(server, tmp_path):
    (tmp_path / "meshes").mkdir()
    write_halves(tmp_path / "meshes")
    robot = write(tmp_path / "r.urdf", with_mesh("meshes/halves.obj"))
    with GoBetween(server.address) as between, lenscast.connect(*between.address) as client:
        client.world().spawn("r", model=robot)
        client.world().spawn("r", model=robot)
    methods = [request["method"] for request in between.requests]
    assert methods == ["model.references"] * 3 + ["model.upload"]
    on_disk = [path.read_bytes() for path in tmp_path.rglob("*.*")]
    assert sorted(between.contents()) == sorted(on_disk)


def test_files_that_the_server_has_let_go_are_sent_again(client, tmp_path, monkeypatch):
    world, call = client.world(), client._connection.call

    def after_another_threads_edit(method, *rest):
        call("world.load", {"world": world._number, "scene": {}})
        return call(method, *rest)

    monkeypatch.setattr(client._connection, "call", after_another_threads_edit)
    assert len(world.spawn("a", model=write_halves(tmp_path)).parts) == 2


def test_a_lying_server_gets_no_more_than_a_model_could(server, tmp_path):
    model, claims = write_secrets(tmp_path)
    with GoBetween(server.address, claims) as liar, lenscast.connect(*liar.address) as client:
        client.world().spawn("toy", model=model)
    assert liar.contents() == [model.read_bytes(), b"newmtl a"]


@pytest.mark.parametrize("claims", [7, [7], [{"referrer": 1, "places": []}], [{"places": [7]}]])
def test_a_damaged_answer_is_an_error(server, tmp_path, claims):
    with GoBetween(server.address, claims) as liar, lenscast.connect(*liar.address) as client:
        with raises(lenscast.ProtocolError.code, "side files"):
            client.world().spawn("a", model=write_halves(tmp_path))


@pytest.mark.parametrize(
    ("mesh", "library", "reference", "texture", "is_used"),
    [
        ("meshes/a.obj", "meshes/a.obj/a.mtl", "../a.png", "meshes/a.obj/../a.png", True),
        ("meshes/a.obj", "meshes/a.mtl", "../art/a.png", "art/a.png", True),
        ("arm/meshes/a.obj", "arm/meshes/a.mtl", "a.png", "arm/materials/textures/a.png", True),
        ("a.obj", "a.mtl", "C:\\art\\A.PNG", "a.png", True),
        ("meshes/a.obj", "a.mtl", "a.png", "a.png", True),
        ("meshes/a.obj", "meshes/a.mtl", "red/a.png", "meshes/blue/a.png", False),
        ("meshes/a.obj", "meshes/a.mtl", "a.png", "meshes/b.obj/a.png", False),
        ("meshes/a.obj", "meshes/a.obj/a.mtl", "a.png", "meshes/a.png", False),
    ],
)
def test_a_client_may_send_all_at_once(mesh, library, reference, texture, is_used):
    link = with_mesh("package://arm/meshes/a.obj")
    contents = {"r.urdf": f'<robot name="r">{link}</robot>', mesh: files.TEXTURED_OBJ}
    contents |= {library: f"newmtl skin\nmap_Kd {reference}", texture: files.picture(files.RED)}
    model = baked.bake(contents)
    assert (len(model.images), len(model.warnings)) == (is_used, not is_used)

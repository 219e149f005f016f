"""`lenscast view`, used through a real browser."""

import base64
import colorsys
import html
import io
import json
import os
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

import lenscast
from lenscast._transport.web_server import WebServer
from lenscast._viewer import feed
from lenscast._viewer.site import Site
from lenscast._viewer.source import SceneFile, Source
from lenscast._world.scene_file import Scene, read_scene
from support import (
    FLAT_LIGHT,
    eventually,
    run_command,
    session_stats,
    urdfs,
    write_card,
    write_halves,
)
from support.browser import CHROMIUM, Browser
from support.serving import address_of, fetch, serving
from support.stage import Card
from support.users import as_other_user, needs_root

pytestmark = pytest.mark.once

MARKUP = '<img src=x onerror="window.ran=1">&amp;'
LOOKING = {"width": 160, "height": 120, "eye": [0, -3, 0], "target": [0, 0, 0]}
UPRIGHT = {"rpy_deg": [90, 0, 0]}
RUNNING = {"scale": 0.2, "animation": 0}
SCENE = {
    "lights": FLAT_LIGHT,
    "objects": [
        {"name": "wall", "shape": "plane", "size": [9, 9], "position": [0, 2, 0], **UPRIGHT},
        {"name": MARKUP, "model": "card.obj", "color": [1, 0, 0], "label": MARKUP, **UPRIGHT},
        {"name": "cube", "shape": "box", "position": [-1.2, 1, 0], "color": [0, 0, 1]},
        {"name": "robot", "model": "robot.urdf", "position": [0, 0, 0.6], "label": "Machine"},
        {"name": "runner", "model": "card.glb", "position": [0, 0, -0.6], **RUNNING, **UPRIGHT},
    ],
    "cameras": {
        "front": {**LOOKING, "fov_x_deg": 50},
        MARKUP: {**LOOKING, "lens": "fisheye", "fov_x_deg": 100, "up": [1, 0, 2]},
        "plan": {**LOOKING, "lens": "orthographic", "view_width": 5, "eye": [0, 0, 9]},
        "scanner": {**LOOKING, "lens": "lidar", "height": 3, "elevations_deg": [5, 0, -5]},
    },
}
STAGE = (320, 240)  # Twice the cameras' size, so that every pixel can be pointed at.
LEFT, RIGHT, FOOTER = 280, 312, 30  # What the page has around the stage.
MIDDLE = (LEFT + 160, 120)
FOCAL = 80 / np.tan(np.radians(25))  # Of the camera "front", which is 3 m from the plane y = 0.
ON_PLATE, ON_RUNNER = (84, 20), (80, 94)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if CHROMIUM is None:
        pytest.skip("Chromium is not installed")
    tab = Browser(tmp_path_factory.mktemp("chromium"), LEFT + STAGE[0] + RIGHT, STAGE[1] + FOOTER)
    tab.hurry()
    yield tab
    tab.close()
    assert tab.complaints == []


def write_robot(folder):
    """A plate in the plane y = 0, which slides along X and spins about Y."""
    plate = '<origin xyz="0 0.01 0"/><geometry><box size="0.4 0.02 0.4"/></geometry>'
    limits = '<limit lower="{}" upper="{}"/>'.format
    twin = limits(-1, 1) + '<mimic joint="slide" multiplier="-2"/>'
    parts = [
        *(f'<link name="{name}"/>' for name in ("base", "cart", "weight", "lid")),
        f'<link name="plate"><visual>{plate}</visual></link>',
        urdfs.joint("slide", "base", "cart", "prismatic", limits(-0.25, 0.5)),
        urdfs.joint(html.escape(MARKUP), "cart", "plate", "continuous", '<axis xyz="0 1 0"/>'),
        urdfs.joint("twin", "plate", "weight", "prismatic", twin),
        urdfs.joint("hinge", "weight", "lid", "revolute", limits(0.2, 1)),
    ]
    return urdfs.write(folder / "robot.urdf", "".join(parts))


def write_scene(folder):
    write_robot(folder)
    runner = Card()
    runner.animate("translation", [0, 2], [(0, 0, 0), (3, 0, 0)])  # 0.3 m/s at its scale.
    runner.save(folder)
    write_card(folder / "card.obj")
    (folder / "scene.json").write_text(json.dumps(SCENE))
    return folder / "scene.json"


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return write_scene(tmp_path_factory.mktemp("scene"))


@pytest.fixture(scope="module")
def url(server, scene):
    """A viewer in this process, so that it need not wait as long for a view to come to rest."""
    source = Source(
        lambda: lenscast.connect(*server.address, name="view"), SceneFile(scene, read_scene)
    )
    site = Site(source, None)
    web = WebServer("127.0.0.1", 0, site.respond)
    faults = []
    web.handle_error = lambda *_: faults.append(sys.exc_info()[1])
    with closing(source), web, pytest.MonkeyPatch.context() as patch:
        patch.setattr(feed, "_REST_S", 0.02)
        threading.Thread(target=web.serve_forever, args=[0.02], daemon=True).start()
        yield f"{web.url}/{site.secret}/"
        web.shutdown()
    assert [fault for fault in faults if not isinstance(fault, ConnectionError)] == []


@pytest.fixture
def page(browser, url):
    browser.open(url)
    settle(browser)
    return browser


def settle(page):
    page.until("stage.ariaBusy == 'false'")


def picture(page, canvas="picture"):
    settle(page)
    encoded = page.run(f"{canvas}.toDataURL()").partition(",")[2]
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))


def place_of(x, y):
    """Where the page has a pixel of a 160x120 frame."""
    return LEFT + 2 * x + 1, 2 * y + 1


def beside_middle(across, down):
    return MIDDLE[0] + across, MIDDLE[1] + down


def hover(page, x, y):
    """What is said about a pixel of a 160x120 frame."""
    page.mouse("Moved", *place_of(x, y))
    page.until(f"!hover.hidden && hover.lastChild.textContent == '{x}, {y}'")
    name, *cells = page.run("[...hover.children].map((cell) => cell.textContent)")
    return {"name": name, **dict(zip(cells[::2], cells[1::2]))}


def copied(page, kind="json"):
    page.run("navigator.clipboard.writeText('')")
    page.click(f"#copy-{kind}")
    text = page.until("navigator.clipboard.readText()")
    return eval(text, {"lenscast": lenscast}) if kind == "python" else json.loads(text)


def show_world(page, world):
    choice = json.dumps(f"{world.name} (shared)")
    page.until(f"world.textContent.includes({choice})")
    page.run(f"world.value = {choice}; world.onchange()")
    settle(page)


def listed(page):
    """The names and labels of the rows in sight."""
    cells = page.run("[...rows.querySelectorAll('span')].map((cell) => cell.textContent)")
    return dict(zip(cells[::2], cells[1::2]))


def joints(page):
    """By name: the limits' text, the value, the unit and whether the slider can be moved."""
    return page.run("""Object.fromEntries([...joints.children].map((row) => {
        const [name, limits, slider, field, unit] = row.children;
        const shown = [limits.textContent, field.valueAsNumber, unit.textContent, !slider.disabled];
        return [name.textContent, shown];
    }))""")


def dial(joint, kind="number"):
    return f"#joints [type={kind}][aria-label={json.dumps(joint)}]"


def flow_at(page, x, y):
    settle(page)
    page.mouse("Moved", 0, 0)
    page.until("hover.hidden")
    return [float(part) for part in hover(page, x, y)["flow"].removesuffix(" px").split(", ")]


def test_hover_is_exact_and_names_stay_text(page, server):
    card = hover(page, 80, 60)
    assert (card["name"], card["label"], card["id"]) == (MARKUP, MARKUP, "2")
    assert float(card["depth"].removesuffix(" m")) == pytest.approx(3, abs=1e-5)
    # The card's edge is 0.2 m off the axis at 3 m: 79.5 + 80 / tan(25°) * 0.2 / 3 = 90.9.
    assert hover(page, 90, 60)["id"] == "2"
    wall = hover(page, 91, 60)
    assert (wall["name"], wall["id"], wall["point"].split(", ")[1]) == ("wall", "1", "2")
    with lenscast.connect(*server.address, name=MARKUP):
        page.until(f"sessions.textContent.includes({json.dumps(MARKUP)})")
    assert "this viewer" in page.text("#sessions") and "of 128 MB" in page.text("#pool-text")
    assert page.run("document.querySelector('#tiers .used').textContent").startswith("1\n")
    assert MARKUP in page.text("#cameras")
    assert page.run("[window.ran, document.images.length]") == [None, 1]


def test_objects_are_listed_filtered_selected_and_framed(page):
    names = {entry["name"]: entry.get("label", "") for entry in SCENE["objects"]}
    eventually(lambda: list(listed(page).items()) == list(names.items()))
    assert page.run("[window.ran, document.images.length]") == [None, 1]

    for mask in ("instance", "instance_color"):
        page.click("#passes button", mask)
        red, green, blue = picture(page)[60, 80].tolist()
        swatch = page.run("rows.children[1].firstChild.style.backgroundColor")
        assert swatch == f"rgb({red}, {green}, {blue})"
    assert (red, green, blue) == lenscast.palette_color(2)

    page.drag(place_of(80, 60), place_of(81, 60))  # A shaky click.
    page.until("highlight.width")
    assert page.text("#selected") == page.text("[aria-selected=true] span") == MARKUP
    outline = np.zeros((120, 160), bool)  # The card reaches 0.2 m, or 11.4 pixels, each way.
    outline[48:72, 68:92], outline[49:71, 69:91] = True, False
    assert np.array_equal(picture(page, "highlight").any(axis=2), outline)

    page.fill("#filter", "MACH bot")
    eventually(lambda: list(listed(page)) == ["robot"])
    assert page.text("#object-count") == "1 of 5"
    page.fill("#filter", "")
    page.press("w")  # It is typed, and does not fly.
    eventually(lambda: list(listed(page)) == ["wall", MARKUP])
    assert page.text("#cameras [aria-pressed=true]") == "front"
    page.fill("#filter", "")
    eventually(lambda: listed(page) == names)
    page.click("#rows > div", "onerror")
    page.press("ArrowDown")
    page.press("f")
    settle(page)
    assert copied(page)["target"] == [-1.2, 1, 0] and hover(page, 80, 60)["name"] == "cube"
    page.press("Escape")
    page.until("highlight.width == 0 && selected.textContent == ''")


def test_joints_and_time_are_set_and_flow_leads_back_over_the_last_move(page):
    at_rest = {
        "slide": ["-0.25 to 0.5", 0, "m", True],
        MARKUP: ["continuous", 0, "rad", True],
        "twin": ["-1 to 1", 0, "m", False],
        "hinge": ["0.2 to 1", 0, "rad", True],
    }
    assert eventually(lambda: joints(page)) == at_rest
    assert page.text(".beyond span") == "hinge" and page.text(".follows") == "follows slide"
    before = picture(page)

    page.fill(dial("slide"), 0.1)  # The flow of a move is there even if it is asked for later.
    page.click("#passes button", "flow")
    assert flow_at(page, *ON_PLATE) == pytest.approx([-FOCAL * 0.1 / 3, 0], abs=1e-4)
    assert flow_at(page, 80, 60) == [0, 0]
    shown = picture(page)
    assert [shown[y, x].tolist() for x, y in (ON_PLATE, (80, 60))] == [[0, 255, 255], [255] * 3]
    eventually(lambda: joints(page)["twin"][1] == -0.2)
    page.click("#passes button", "flow_visible")
    settle(page)
    # The plate had its left edge at pixel 68.1, and now has it at 73.8.
    seen = [hover(page, x, 20)["flow_visible"] for x in (68, 69, 73, 74)]
    assert seen == ["true", "false", "false", "true"]
    page.click("#passes button", "flow")

    # A drag is one move, however many values it passes through.
    page.click(dial(MARKUP, "range"))
    box = page.run("document.activeElement.getBoundingClientRect().toJSON()")
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse("Pressed", x, y, "left")
    for across in (5, 10):
        page.mouse("Moved", x + across, y, "left")
        settle(page)
    page.mouse("Released", x + 10, y, "left")
    values = copied(page, "joints")
    assert values == {"slide": 0.1, MARKUP: pytest.approx(0.5, abs=0.2), "hinge": 0}
    arm = complex(*ON_PLATE) - complex(79.5 + FOCAL * 0.1 / 3, 59.5 - FOCAL * 0.6 / 3)
    back = arm * np.exp(-1j * values[MARKUP]) - arm
    assert flow_at(page, *ON_PLATE) == pytest.approx([back.real, back.imag], abs=1e-4)
    hue = colorsys.rgb_to_hsv(*picture(page)[ON_PLATE[::-1]] / 255)[0]
    assert hue == pytest.approx(np.angle(back) / (2 * np.pi) % 1, abs=0.01)

    assert page.run("document.getElementById('time-slider').max") == "2"
    page.click("#later")
    assert flow_at(page, *ON_RUNNER) == pytest.approx([-FOCAL * 0.01 / 3, 0], abs=1e-4)
    assert flow_at(page, *ON_PLATE) == [0, 0] and "at 0 s" in page.text("#flow-text")

    page.drag(MIDDLE, beside_middle(20, 0), "right")  # By 10 pixels at the target's 3 m.
    assert flow_at(page, 90, 60) == pytest.approx([-10, 0], abs=0.01)
    assert flow_at(page, 140, 60) == pytest.approx([-10 * 3 / 5, 0], abs=0.01)

    page.fill(dial("slide"), 1e300)
    assert "slide" in page.until("!fault.hidden && fault.textContent")
    page.fill("#time", 0)
    page.click("#reset-joints")
    page.click("#cameras button", "front")
    page.click("#passes button", "rgb")
    eventually(lambda: joints(page) == at_rest)
    assert np.array_equal(picture(page), before) and page.run("fault.hidden")


def test_a_long_shared_list_follows_changes_and_joints_there_are_read_only(page, client, scene):
    world = client.world("viewed crowd")
    crowd = [{"name": f"box {n}", "shape": "box", "visible": False} for n in range(1000)]
    robot = {"name": "robot", "model": scene.with_name("robot.urdf"), "position": [0, 0, 0.6]}
    world.load({"objects": [*crowd, robot], "cameras": {"front": SCENE["cameras"]["front"]}})
    show_world(page, world)
    eventually(lambda: page.text("#object-count") == "1,001")
    assert list(listed(page)) == [f"box {n}" for n in range(5)] and page.run("robot.hidden")
    page.run("objects.scrollTop = 500 * 22")
    eventually(lambda: "box 500" in listed(page))
    settle(page)
    page.drag(place_of(*ON_PLATE), place_of(*ON_PLATE))
    eventually(lambda: list(listed(page))[-1] == "robot")
    assert not any(shown[3] for shown in eventually(lambda: joints(page)).values())

    page.click("#passes button", "flow")
    assert flow_at(page, *ON_PLATE) == [0, 0] and "nothing" in page.text("#legend")
    for slide, by in ((0.1, 0.1), (0.04, -0.06)):
        revision = world.update({"robot": {"joints": {"slide": slide}}})
        page.until(f"shot.textContent.endsWith('revision {revision}')")
        assert flow_at(page, *ON_PLATE) == pytest.approx([-FOCAL * by / 3, 0], abs=1e-4)
    eventually(lambda: joints(page)["slide"][1] == 0.04)

    page.click("#rows > div", "box 999")
    page.until("selected.textContent == 'box 999'")
    world.remove("box 999")
    page.until("selected.textContent == ''")
    world.update({"box 998": {"label": "odd"}})
    eventually(lambda: list(listed(page).items())[-2] == ("box 998", "odd"))
    page.fill("#filter", "odd")
    eventually(lambda: list(listed(page)) == ["box 998"])

    revision = world.load({"objects": [robot], "cameras": {"front": SCENE["cameras"]["front"]}})
    page.until(f"shot.textContent.endsWith('revision {revision}')")
    assert flow_at(page, *ON_PLATE) == [0, 0] and listed(page) == {}

    view = {"tab": "t", "world": world.name, "camera": "front", "pass": "rgb", "version": 1}
    edits = {"pose": {"robot": "robot", "joints": {"slide": 0.3}}, "time": {"time": 1}}
    for action, edit in edits.items():
        status, _, text = fetch(page.run("location.href") + action, json.dumps(view | edit))
        assert status == 400 and b"never changes a shared world" in text
    assert world.stats()["revision"] == revision
    world.delete()


def test_a_still_view_is_refined_as_a_photo(page, world, scene, monkeypatch):
    monkeypatch.setattr(feed, "_PHOTO_SAMPLES", (2, 4, 8))
    page.click("#photo")
    page.until("shot.textContent.includes('photo, 8 samples')")
    world.load(scene)
    camera = lenscast.Camera(**copied(page))
    right = world.capture(camera, "rgb", quality={"preset": "photo", "samples": 8})["rgb"]
    assert np.array_equal(picture(page), right)
    page.click("#photo")
    page.until("shot.textContent.includes('exact')")


def test_passes_switch_and_overlay(page):
    rgb = picture(page)
    assert rgb[60, 80].tolist() == [255, 0, 0]
    page.click("#passes button", "normal")
    normal = picture(page)
    assert normal[60, 80] == pytest.approx([127.5, 127.5, 255], abs=1)  # It faces the camera.
    assert float(hover(page, 80, 60)["normal"].split(", ")[2]) == -1
    page.click("#opacity")  # In its middle.
    assert np.abs(picture(page) - (rgb / 2 + normal / 2)).max() < 5


def test_moves_and_the_copy_reproduces_the_view(page, world, scene):
    world.load(scene)

    def check():
        shown, keys = picture(page), copied(page)
        assert np.array_equal(world.capture(keys, ["rgb"])["rgb"], shown)
        return keys

    def offset(keys):
        return np.subtract(keys["eye"], keys["target"])

    check()
    page.drag(MIDDLE, beside_middle(40, 20))
    orbited = check()
    assert orbited["target"] == [0, 0, 0] and orbited["fov_x_deg"] == 50
    assert np.linalg.norm(offset(orbited)) == pytest.approx(3, abs=1e-3)
    assert orbited["eye"][0] < 0 < orbited["eye"][2]  # The scene follows the pointer.

    page.drag(MIDDLE, beside_middle(40, 0), "right")
    panned = page.text("#camera-text")
    page.mouse("Wheel", *MIDDLE, deltaX=0, deltaY=-200)
    eventually(lambda: page.text("#camera-text") != panned)
    nearer = check()
    assert 0.5 < min(offset(nearer) / offset(orbited)) < 0.9
    assert np.linalg.norm(nearer["target"]) == pytest.approx(20 * 3 / 171.56, abs=1e-3)

    page.click("#fly")
    page.drag(MIDDLE, beside_middle(-40, 0))
    turned = copied(page)
    assert turned["eye"] == nearer["eye"] and turned["target"] != nearer["target"]
    page.press("w")
    assert np.dot(np.subtract(check()["eye"], turned["eye"]), offset(turned)) < 0

    page.click("#cameras button", "Free view")
    page.click("#frame-all")
    page.until("JSON.parse(document.getElementById('camera-text').textContent).target[0] == 0")
    assert picture(page).shape == (STAGE[1], STAGE[0], 3)
    frame = world.capture(copied(page, "python"), ["rgb", "instance"])
    assert np.array_equal(frame["rgb"], picture(page))
    assert not frame["instance"][[0, -1]].any() and frame["instance"].any()

    for name in (MARKUP, "plan", "scanner"):
        page.click("#cameras button", name)
        assert np.array_equal(world.capture(name, ["rgb"])["rgb"], picture(page))
        page.drag(MIDDLE, beside_middle(10, 5))
        assert check()["lens"] == SCENE["cameras"][name]["lens"]


def browser_that_writes(file):
    """An environment whose browser only writes down its command line."""
    return {**os.environ, "BROWSER": f"sh -c 'echo $0 > {file}' %s"}


@needs_root
def test_other_users_get_nothing_from_the_browsers_address_or_the_secret(server, scene, tmp_path):
    opened = tmp_path / "opened"
    words = ("view", scene, "--server", address_of(server))
    with serving(*words, env=browser_that_writes(opened)) as address:
        door = eventually(lambda: opened.exists() and opened.read_text().strip())
        mapped = address.replace("127.0.0.1", "[::ffff:127.0.0.1]")
        tries = f"print(*(fetch(url, Host='127.0.0.1')[0] for url in {door, address, mapped}))"
        assert as_other_user(tries) == "403 403 403"
        status, headers, _ = fetch(door)
        assert status == 303 and address.endswith(headers["Location"])
        assert (fetch(door)[0], fetch(address)[0]) == (403, 200)


def test_reloads_and_keeps_the_last_good_scene(browser, tmp_path):
    """With a server of its own, and a browser that it opens."""
    scene, opened = write_scene(tmp_path), tmp_path / "opened"
    with serving("view", scene, "--unit", "m", env=browser_that_writes(opened)) as address:
        door = eventually(lambda: opened.exists() and opened.read_text().strip())
        assert address.split("/")[3] not in door
        browser.call("Page.navigate", url=door)
        browser.until(f"location.href == '{address}' && document.readyState == 'complete'")
        settle(browser)
        assert hover(browser, 100, 60)["name"] == "wall"
        write_card(tmp_path / "card.obj", width=1)
        browser.until("hover.firstChild.textContent != 'wall'")
        good = picture(browser)
        assert good[60, 100].tolist() == [255, 0, 0]

        scene.write_text(json.dumps(SCENE).replace("card.obj", "later.obj").replace("cube", "new"))
        assert "later.obj" in browser.until("!fault.hidden && fault.textContent")
        assert np.array_equal(picture(browser), good)
        write_card(tmp_path / "later.obj")
        browser.until("fault.hidden && hover.firstChild.textContent == 'wall'")
        assert hover(browser, 30, 60)["name"] == "new"
        eventually(lambda: list(listed(browser))[2] == "new")
    browser.until("!fault.hidden && fault.textContent.includes('stopped')")


def test_side_files_are_watched(server, tmp_path):
    (tmp_path / "parts").mkdir()
    model = write_halves(tmp_path / "parts")
    (tmp_path / "robot.urdf").write_text(
        '<robot name="r"><link name="a"><visual><geometry>'
        f'<mesh filename="package://parts/{model.name}"/></geometry></visual></link></robot>'
    )
    robot = {"name": "r", "model": "robot.urdf", "package_paths": ["parts"]}
    content = {"objects": [robot, {"name": "late", "model": "not yet.obj"}]}
    file = SceneFile(tmp_path / "scene.json", lambda path: Scene(content, path))
    with closing(Source(lambda: lenscast.connect(*server.address), file)) as source:
        assert "not yet.obj" in source.fault
        for name in ("parts/halves.obj", "parts/halves.mtl", "parts/red.png", "not yet.obj"):
            assert not source.reload_if_changed() and not source.reload_if_changed()
            with (tmp_path / name).open("ab") as changed:
                changed.write(b"\n")
            assert [source.reload_if_changed(), source.reload_if_changed()] == [False, True], name


def test_the_command_shows_the_shared_world_that_it_is_given(browser, client):
    one, two = client.world("named one"), client.world("named two")
    two.spawn("second", shape="box")
    flags = ("view", "--server", address_of(client), "--no-browser", "--world")
    assert "'named two'" in run_command(*flags, "named twoo").stderr
    with serving(*flags, "named two") as address:
        browser.open(address)
        eventually(lambda: listed(browser) == {"second": ""})
    one.delete()
    two.delete()


def test_shared_worlds_are_followed_and_left_alone(page, client):
    one, two = client.world("viewed one"), client.world("viewed two")
    one.load({"objects": [{"name": "ball", "shape": "sphere"}]})
    two.load({"objects": [{"name": "first", "shape": "box"}], "cameras": {"c": LOOKING}})
    show_world(page, two)
    assert hover(page, 80, 60)["name"] == "first"
    two.spawn("second", shape="box", position=(0, -1, 0))
    page.until("hover.firstChild.textContent == 'second'")
    settle(page)

    viewer = max(s["session"] for s in client.stats()["clients"] if s["name"] == "view")

    def is_idle():
        drawn = session_stats(client, viewer)["render_s"]
        time.sleep(0.3)  # Longer than the hurried page waits between two requests for the state.
        return session_stats(client, viewer)["render_s"] == drawn

    eventually(is_idle)

    show_world(page, one)
    assert picture(page)[120, 160].any()
    page.drag(MIDDLE, beside_middle(40, 20))
    settle(page)
    assert [(w.stats()["revision"], list(w.cameras())) for w in (one, two)] == [(1, []), (2, ["c"])]
    one.delete()
    page.until("fault.textContent.includes('viewed one')")
    page.open("about:blank")
    eventually(lambda: session_stats(client, viewer)["streams"] == 0)
    two.delete()
    assert not [name for name in client.worlds() if name.startswith("viewed")]


def test_a_probe_is_of_its_own_frame_and_a_restart_is_survived(launch, scene):
    owner = launch()
    world = owner.world("lab")
    world.spawn("old", shape="box", label="before")

    def ask(action, **request):
        view = {"tab": "a", "world": "lab", "camera": LOOKING, "pass": "rgb", "version": 1}
        return fetch(address + action, json.dumps({**view, "x": 80, "y": 60, **request}))

    def next_frame(on_screen):
        packet = eventually(lambda: ask("frame", on_screen=on_screen)[2])
        return json.loads(packet[4 : 4 + int.from_bytes(packet[:4], "little")])

    with serving("view", scene, "--server", address_of(owner), "--no-browser") as address:
        first = next_frame(0)["number"]
        world.load({"objects": [{"name": "new", "shape": "box", "size": [2, 2, 2]}]})
        second = eventually(lambda: (f := next_frame(first))["revision"] == 2 and f)["number"]
        for number, truth in ((first, ("old", "before", 2.5)), (second, ("new", None, 2))):
            found = json.loads(ask("probe", on_screen=number)[2])
            assert (found["name"], found["label"], round(found["depth"], 4)) == truth

        owner.close()
        assert ask("state")[0] == 400
        launch(port=owner.address[1])
        assert len(json.loads(ask("state", world=None)[2])["cameras"]) == 4
        assert ask("frame", world=None, on_screen=second)[0] == 200


def test_other_pages_and_bad_requests_are_refused(url):
    root, state = url.rsplit("/", 2)[0], '{"world": null}'
    assert root.startswith("http://127.0.0.1:")
    status, headers, _ = fetch(url)
    assert status == fetch(url + "state", state, Origin=root)[0] == 200
    assert headers["X-Frame-Options"] == "DENY" and "Access-Control-Allow-Origin" not in headers
    for rule in ("default-src 'none'", "frame-ancestors 'none'", "script-src 'self';"):
        assert rule in headers["Content-Security-Policy"]

    for path in (f"{root}/", f"{root}/open", f"{root}/main.js", url[:-2] + "/", url[:-1] + "x/"):
        assert fetch(path)[0] == fetch(path + "state", state)[0] == 403
    for host in ("example.invalid", "127.0.0.1.example.invalid", "localhost@example.invalid"):
        assert fetch(url, Host=host)[0] == 403
    for origin in ("http://example.invalid", "null", "http://127.0.0.1:1"):
        assert fetch(url + "state", state, Origin=origin)[0] == 403
    assert fetch(url + "state", state, Content_Type="text/plain")[0] == 415
    assert fetch(url + "state", method="OPTIONS")[0] == 501
    assert fetch(url + "state", "", Content_Length=str(2**21))[0] == 400
    assert fetch(url + "state")[0] == fetch(url + "../site.py")[0] == 404

    good = {"tab": "t", "world": None, "camera": "front", "pass": "rgb", "version": 1}
    faults = [{key: value} for key in good for value in ([], 1.5, "nothing") if key != "tab"]
    for body in ["", "[]", "[" * 10**5, *(json.dumps({**good, **fault}) for fault in faults)]:
        assert fetch(url + "look", body)[0] == 400, body[:80]
    rows = {"filter": "", "first": 0, "count": 9}
    for action, fault in [
        *(("objects", rows | fault) for fault in ({"first": -1}, {"count": 10**6}, {"filter": 1})),
        ("pose", {"robot": "cube", "joints": {}}),
        ("pose", {"robot": "robot", "joints": {"none": 1}}),
        ("time", {"time": float("nan")}),
        ("bounds", {"name": "nothing"}),
    ]:
        assert fetch(url + action, json.dumps(good | fault))[0] == 400, fault


def test_a_file_never_goes_into_a_shared_world(server, scene):
    done = run_command("view", scene, "--server", address_of(server), "--world", "default")
    assert done.returncode == 2 and "never changed" in done.stderr

"""Makes each target's seeds and dictionary, from the tests' model files and from real traffic."""

import re
import zipfile
from contextlib import contextmanager
from unittest import mock

import lenscast
from fuzz import file_seeds, tours
from lenscast._json import dumps
from lenscast._transport.wire import encode_request
from support import ROOT
from support.raw_client import frame, request

# The folders of server/ in whose text a target's keywords are.
TARGETS = {
    "requests": "daemon/rpc",
    "scenes": "daemon/schema",
    "saved": "daemon/schema",
    "baked": "common/model",
    "model_files": "importer/formats",
    "urdf": "importer/formats/urdf",
    "3mf": "importer/formats/threemf",
    "unrealcv": "daemon/unrealcv",
}
# Numbers that a server hands out. The targets' server starts each from 1.
COUNTERS = {"world": "world", "stream": "stream", **dict.fromkeys(("state", "at", "flow_to"), "at")}


def joined(pieces):
    return b"\n".join(b"#~" + piece for piece in pieces)


def bundle(files):
    contents = (data.encode() if isinstance(data, str) else data for data in files.values())
    return joined(name.encode() + b"\n" + data for name, data in zip(files, contents))


@contextmanager
def recording():
    """The pieces for what the Python client sends meanwhile."""
    pieces, seen = [], {}

    def renumbered(counter, number):
        numbers = seen.setdefault(counter, {})
        return numbers.setdefault(number, len(numbers) + 1)

    def record(request_id, method, params, attachments=()):
        own = params | {k: renumbered(c, params[k]) for k, c in COUNTERS.items() if params.get(k)}
        if "worlds" in params:
            own["worlds"] = [renumbered("world", number) for number in params["worlds"]]
        pieces.append(dumps({"id": len(pieces), "method": method, "params": own}))
        pieces.extend(b"@" + bytes(attachment) for attachment in attachments)
        if method.startswith("stream."):
            pieces.append(b"")
        return encode_request(request_id, method, params, attachments)

    with mock.patch("lenscast._transport.connection.encode_request", record):
        yield pieces


def assets_of(path):
    with zipfile.ZipFile(path) as archive:
        return [archive.read(name) for name in archive.namelist() if "assets/" in name]


def traffic(address, folder):
    seeds = {"requests": [], "scenes": [], "saved": [], "baked": []}
    scenes, path = tours.scenes(folder), folder / "world.lenscast"
    for tour in tours.TOURS:
        scene = scenes[tour.__name__]
        with recording() as whole, lenscast.connect(*address) as client:
            world = client.world()
            opened = len(whole)
            world.load(scene)
            seeds["scenes"].append(joined(whole[opened:]))
            tour(client, world)
            world.save(path)
            seeds["requests"].append(joined(whole))
            with recording() as loading:
                world.load(path)
            seeds["saved"].append(joined(loading))
        seeds["baked"] += assets_of(path)
    for fixture in sorted((ROOT / "tests" / "fixtures").glob("*.lenscast")):
        seeds["baked"] += assets_of(fixture)  # Those of older layouts are migrated.
    with lenscast.connect(*address) as client:
        world = client.world()
        with recording() as loading:
            world.load(ROOT / "tests" / "fixtures" / "world-1.lenscast")
        seeds["saved"].append(joined(loading))
    hello = request(1, "hello", protocol=1, name="raw", weight=2, token="none")
    seeds["requests"].append(hello + request(2, "ping", b"ab", b"") + frame({"method": "stats"}))
    return seeds


def unrealcv_scripts():
    """Every command of the port's table, filled in, for each kind of camera and object."""
    table = (ROOT / "server" / "daemon" / "unrealcv" / "commands.def").read_text()
    macros = dict(re.findall(r'#define (\w+) "(.*)"', table))
    templates = [
        "".join(text or macros[name] for text, name in re.findall(r'"(.*?)"|([A-Z]+)', line))
        for line in re.findall(r"^X\((.*?), ", table, re.M)
    ]
    words = {"spawn ": "CubeActor", "type ": "orthographic", "vbatch ": "3", "mode ": "lit"}
    words |= {"depth ": "npy", "lit ": "png", "mask ": "bmp", "seg ": "a/b.png", "normal ": "png"}
    for camera, name in enumerate(["box", "a%20b", "ground", "rider"]):
        commands = []
        for template in templates:
            for before, word in words.items():
                template = template.replace(f"{before}[str]", before + word)
            template = template.replace("/[str]", f"/{name}").replace("/[uint]", f"/{camera}")
            command = template.replace("[str]", "new").replace("[uint]", "8")
            commands.append(command.replace("[float]", "45.5").encode())
        # Apart, or the first to destroy the object would leave the rest with nothing to do.
        yield from (joined(commands[start::5]) for start in range(5))
    yield joined([b"vset /objects/spawn FusionCameraActor eye", b"vget /camera/0/optical_flow x"])
    yield b"\xc1\x83\x2b\x9e\x0f\0\0\0" + b"7:vget /objects"


def keywords(folder):
    """In libFuzzer's syntax: the words of those strings in the source that are not messages."""
    text = "".join(path.read_text() for path in (ROOT / "server" / folder).rglob("*.[ch]"))
    strings = re.findall(r'"((?:[^"\\\n]|\\.)*)"', re.sub(r"#include.*|'\"'", "", text))
    words = {word for s in strings if not re.search(r"[%;,'`\\]|\.$", s) for word in s.split()}
    assert words, f"server/{folder} has no strings, and libFuzzer refuses an empty dictionary"
    return "".join(f'"{word}"\n' for word in sorted(words))


def write(address, folder):
    """Fill `folder`/TARGET/seeds and `folder`/TARGET/words, with the help of a running server."""
    seeds = traffic(address, folder)
    seeds["model_files"] = map(bundle, file_seeds.models())
    seeds["urdf"] = map(bundle, file_seeds.robots())
    seeds["3mf"] = map(bundle, file_seeds.archives())
    seeds["unrealcv"] = unrealcv_scripts()
    for target, source in TARGETS.items():
        (folder / target / "seeds").mkdir(parents=True, exist_ok=True)
        (folder / target / "words").write_text(keywords(source))
        for number, seed in enumerate(dict.fromkeys(seeds[target])):
            (folder / target / "seeds" / f"{number:02}").write_bytes(seed)

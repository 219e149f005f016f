"""Uses each library of an installed wheel. Run it in an empty folder, with the wheel's Python."""

from __future__ import annotations

import io
import json
import re
import runpy
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

import lenscast

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.prefix, "bin")
MAGENTA = (255, 0, 255)
CAMERA = lenscast.Camera(K=[[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1.0]], width=64, height=48)
GLIBC = re.compile(r"(ld-.*|lib(c|m|dl|rt|pthread|resolv|gcc_s|nss_\w+))(-[\d.]+)?\.so[.\d]*")


def command(program: str, *words: object) -> str:
    return subprocess.check_output([BIN / program, *map(str, words)], text=True)


def exr() -> bytes:
    """One uncompressed pixel."""
    window = ("box2i", bytes(16))
    header = {
        "channels": (
            "chlist",
            b"".join(struct.pack("<2si4xii", c, 2, 1, 1) for c in (b"B", b"G", b"R")) + b"\0",
        ),
        "compression": ("compression", b"\0"),
        "dataWindow": window,
        "displayWindow": window,
        "lineOrder": ("lineOrder", b"\0"),
        "pixelAspectRatio": ("float", struct.pack("<f", 1)),
        "screenWindowCenter": ("v2f", bytes(8)),
        "screenWindowWidth": ("float", struct.pack("<f", 1)),
    }
    file = struct.pack("<ii", 20000630, 2)
    for name, (kind, value) in header.items():
        file += f"{name}\0{kind}\0".encode() + struct.pack("<i", len(value)) + value
    return file + struct.pack("<xQii3f", len(file) + 9, 0, 12, *(c / 255 for c in MAGENTA[::-1]))


def picture(kind: str) -> bytes:
    if kind == "exr":
        return exr()
    file = io.BytesIO()
    Image.new("RGB", (16, 16), MAGENTA).save(file, kind, quality=100 if kind != "tiff" else None)
    return file.getvalue()


def try_commands() -> None:
    report = command("lenscast", "doctor")
    assert f"Server {BIN}" in report and "Photo quality works" in report, report
    assert "--port" in command("lenscast-server", "--help")
    command(
        "lenscast", "capture", ROOT / "datasets/demo/scene.json", "--camera=close", "--out=demo"
    )
    assert Image.open("demo/close/preview.png").convert("L").getextrema() != (0, 0)
    command("lenscast", "generate", "--out=set", "--count=2", "--format=coco,bop,yolo")
    coco = [json.loads(path.read_text()) for path in Path("set/coco").rglob("*.json")]
    assert sum(len(part["images"]) for part in coco) == 2
    assert any(part["annotations"] for part in coco)


def try_images(client: lenscast.Client) -> None:
    for kind in ("avif", "exr", "jpeg", "png", "tiff", "webp"):
        (path := Path(f"card.{kind}")).write_bytes(picture(kind))
        world = client.world()
        world.configure(lights=[{"type": "ambient", "intensity": 1}])
        world.spawn("card", shape="plane", size=(1, 1), position=(0, 0, 2), texture=path)
        colour = world.capture(CAMERA)["rgb"][24, 32]
        assert np.allclose(colour, MAGENTA, atol=3), (kind, colour)


def try_models(client: lenscast.Client) -> None:
    files = runpy.run_path(str(ROOT / "tests/support/model_files.py"))
    Path("a.png").write_bytes(picture("png"))
    Path("a.dae").write_bytes(files["collada"]())
    Path("a.fbx").write_bytes(files["fbx"](centimetres=100))
    torus = ROOT / "tests/fixtures/compressed/draco.gltf"
    for path, sides in {"a.dae": (0, 1, 2), "a.fbx": (0, 1, 2), torus: (0.5, 2.5, 2.5)}.items():
        low, high = np.array(client.world().spawn("model", model=str(path)).bounds)
        assert np.allclose(sorted(high - low), sides, atol=0.01), (path, low, high)


def try_photo(client: lenscast.Client) -> None:
    world = client.world()
    world.configure(lights=[{"type": "ambient", "intensity": 1}])
    world.spawn("card", shape="plane", size=(0.8, 0.8), position=(0, 0, 2), color=(1, 0, 0))
    frame = world.capture(CAMERA, quality="photo")
    assert frame.mask("card").sum() == 20 * 20
    red, green, _ = frame["rgb"][24, 32]
    assert red > 200 and green < 100, (red, green)


def check_libraries(server: int) -> None:
    workers = Path(f"/proc/{server}/task/{server}/children").read_text().split()
    maps = "".join(Path(f"/proc/{pid}/maps").read_text() for pid in (server, *workers))
    loaded = {Path(path) for path in re.findall(r" (/.*\.so[.\d]*)$", maps, re.M)}
    ours = {path for path in loaded if Path(sys.prefix).resolve() in path.parents}
    assert any("embree" in path.name for path in ours)
    assert all(GLIBC.fullmatch(path.name) for path in loaded - ours), loaded - ours


def main() -> None:
    try_commands()
    tls = runpy.run_path(str(ROOT / "tests/support/certificates.py"))["self_signed"](Path.cwd())
    with lenscast.launch(device="cpu", workers=1, **tls) as owner:
        client = lenscast.connect(*owner.address, tls=tls["tls_cert"], shared_memory=False)
        try_images(client)
        try_models(client)
        try_photo(client)
        client.close()
        assert owner.pid
        check_libraries(owner.pid)
    print("doctor, capture, generate, TLS, photo quality, images and models all work")


if __name__ == "__main__":
    main()

"""Real MuJoCo environments: how like MuJoCo's our pictures are, and how much less they cost."""

from __future__ import annotations

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import lenscast
from lenscast._programs import find_server
from rounds import Options

SIZES = {"84x84": 6, "224x224": 5, "640x480": 4}  # With the median speed-up to reach.
# By the virtual environment that `./run` makes for them, since some libraries need an old MuJoCo.
ENVIRONMENTS = {
    "mujoco-4": (
        "dm_control/cartpole-swingup",
        "dm_control/cheetah-run",
        "dm_control/walker-walk",
        "dm_control/quadruped-escape",
        "dm_control/dog-walk",
        "gymnasium/Ant-v5",
        "gymnasium/Humanoid-v5",
        "gymnasium/Pusher-v5",
    ),
    "mujoco-3": (
        "robotics/FetchPickAndPlace-v4",
        "robotics/HandManipulateBlock-v1",
        "robotics/FrankaKitchen-v1",
        "metaworld/pick-place-v3",
        "metaworld/door-open-v3",
        "robosuite/Lift",
        "robosuite/PickPlace",
    ),
}
_BENCH = Path(__file__).resolve().parent

Figures = dict[str, dict[str, float]]  # By size.


def measure(python: Path, name: str, options: Options) -> Figures:
    command = [str(python), str(_BENCH / "simulations.py"), name]
    command += [f"--seconds={options.seconds}", f"--rounds={options.rounds}"]
    command += [f"--pictures={options.pictures}"] if options.pictures else []
    env = {
        **os.environ,
        "PYTHONPATH": str(Path(lenscast.__file__).parents[1]),
        "LENSCAST_BIN_DIR": str(Path(find_server()).resolve().parent),
        "MUJOCO_GL": "egl",
        "LP_NUM_THREADS": "0",  # Without threads, llvmpipe takes the least CPU time.
        "OPENBLAS_NUM_THREADS": "1",
    }
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{name} failed:\n{done.stderr[-2000:]}")
    lines = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"size"')]
    return {line.pop("size"): line for line in lines}


def print_row(title: str, figures: Figures) -> None:
    cells = (
        f"{f['difference']:8.2f}{100 * f['equal']:8.2f}"
        f"{f['mujoco_ms']:8.1f}{f['own_ms']:7.2f}{f['gain']:6.1f}"
        for f in figures.values()
    )
    print(f"{title:32}" + " |".join(cells), flush=True)


def run(options: Options) -> None:
    print("RGB: the mean difference from MuJoCo, of 255. Masks: the % of pixels that are equal")
    print(f"Then CPU ms to update and render, in all processes. Medians of {options.rounds} rounds")
    print(" " * 32 + " |".join(f"{size:^37}" for size in SIZES))
    print(" " * 32 + " |".join(["     RGB   Masks  MuJoCo   Ours     x"] * len(SIZES)))
    results: dict[str, Figures] = {}
    for folder, names in ENVIRONMENTS.items():
        python = _BENCH.parent / "build" / "environments" / folder / "bin" / "python"
        for name in filter(options.has_row, names):
            results[name] = measure(python, name, options)
            print_row(name, results[name])
    if not results:
        sys.exit(f"no environment's name matches {options.only!r}")

    def over_all(pick: Callable[[str], Callable[[Iterable[float]], float]]) -> Figures:
        return {
            size: {key: pick(key)([row[size][key] for row in results.values()]) for key in keys}
            for size, keys in next(iter(results.values())).items()
        }

    print_row("median", over_all(lambda _: statistics.median))
    print_row("worst", over_all(lambda key: min if key in ("equal", "gain") else max))
    gains = ", ".join(f"{gain}x" for gain in SIZES.values())
    print(f"Goals: the median RGB 1.5 and {gains}; the worst RGB 3, masks 99.5 and 2x")

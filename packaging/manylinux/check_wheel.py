"""`./run wheel --check`: tries the newest wheel in dist on a minimal Debian with only Python."""

from __future__ import annotations

import json
import platform
import shutil
import sys
import tempfile
from pathlib import Path

from commands import DIST, OLDEST_GLIBC, ROOT, WORK, run, say

SUITE, PYTHON, GLIBC = "bullseye", "3.9", 31
SYSTEM = WORK / SUITE
NEWEST = {"GLIBC": (2, OLDEST_GLIBC), "GCC": (7, 0, 0)}  # Those of the manylinux policy.
TRIAL_NEEDS = ("packaging/manylinux", "datasets/demo", "tests/support", "tests/fixtures/compressed")


def audit(wheel: Path) -> None:
    """The system below has a later glibc than the wheel may need, so this reads the symbols."""
    with tempfile.TemporaryDirectory() as scratch:
        # auditwheel finds the libraries only if the programs lie where pip will put them.
        run("wheel", "unpack", wheel, "--dest", scratch)
        (scripts,) = Path(scratch).glob("*/*.data/scripts")
        scripts.rename(scripts.parent / "data" / "bin")
        run("wheel", "pack", scripts.parents[1], "--dest-dir", scratch)
        report = json.loads(run("auditwheel", "show", "--json", Path(scratch, wheel.name)))
    # Not its verdict, which takes the versions in our own libstdc++ for demands on the system.
    needed = {
        version
        for library, versions in report["versioned_symbols"].items()
        if "-lenscast." not in library
        for version in versions
    }
    too_new = [version for version in needed if not _is_old_enough(version)]
    if faults := [*report["external_libs"], *too_new]:
        sys.exit(f"run: the wheel needs what a system may lack: {', '.join(faults)}")
    if report["unsupported_isa"]:
        sys.exit("run: the wheel needs instructions that a processor may lack")
    say(f"auditwheel finds that it needs only glibc 2.{OLDEST_GLIBC} and libgcc_s")


def _is_old_enough(version: str) -> bool:
    family, _, number = version.partition("_")
    return family in NEWEST and tuple(map(int, number.split("."))) <= NEWEST[family]


def make_system() -> None:
    if not (SYSTEM / ".complete").exists():
        say(f"installing Debian {SUITE} with Python {PYTHON} in {SYSTEM.relative_to(ROOT)}")
        shutil.rmtree(SYSTEM, ignore_errors=True)
        debootstrap = ("debootstrap", "--variant=minbase", "--include=python3-venv", SUITE, SYSTEM)
        run("unshare", "--mount", *debootstrap)
        (SYSTEM / ".complete").touch()


def inside(*command: object) -> str:
    """Its mounts and processes end with the command."""
    unshare = ("unshare", "--pid", "--kill-child", "--mount-proc", f"--root={SYSTEM}")
    environment = ("env", "-i", "PATH=/trial/venv/bin:/usr/bin", "HOME=/trial", "LANG=C.UTF-8")
    return run(*unshare, "--wd=/trial", *environment, *command)


def install(wheel: Path) -> None:
    trial = SYSTEM / "trial"
    shutil.rmtree(trial, ignore_errors=True)
    for folder in TRIAL_NEEDS:
        shutil.copytree(ROOT / folder, trial / "checkout" / folder)
    glibcs = ["2014", *(f"_2_{minor}" for minor in range(17, GLIBC + 1))]
    run(
        *(sys.executable, "-m", "pip", "download", wheel, "--dest", trial / "wheels"),
        *("--only-binary=:all:", f"--python-version={PYTHON}"),
        *(f"--platform=manylinux{glibc}_{platform.machine()}" for glibc in glibcs),
    )
    inside("python3", "-m", "venv", "venv")
    inside("pip", "install", "--no-index", "--find-links=wheels", f"wheels/{wheel.name}")


def main() -> None:
    wheels = sorted(DIST.glob("lenscast-*manylinux*.whl"), key=lambda path: path.stat().st_mtime)
    if not wheels:
        sys.exit("run: there is no wheel in dist; make one with ./run wheel")
    say(f"checking {wheels[-1].relative_to(ROOT)}")
    audit(wheels[-1])
    make_system()
    install(wheels[-1])
    say(inside("python", "checkout/packaging/manylinux/trial.py").strip())


if __name__ == "__main__":
    main()

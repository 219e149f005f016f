"""Everything that `./run test` does. Ends with the line 'N passed, N failed'."""

import argparse
import functools
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
CORES = len(os.sched_getaffinity(0))

SANITIZED = ["-Ddebug=false", "-Doptimization=1", "-Dc_args=-g1", "-Db_lundef=false"]
# As shared libraries, GCC's two runtimes disagree about where UBSan's reports go.
ASAN = [
    *SANITIZED,
    "-Db_sanitize=address,undefined",
    "-Dc_link_args=-static-libasan -static-libubsan",
    "-Dtests=true",
]
TSAN = [*SANITIZED, "-Db_sanitize=thread"]
THREADED = ("lenscast-server", "lenscast-worker")
DRAWING = ("cameras", "labels", "outdoors", "rendering", "surfaces")
# The files in those folders on which a back end has no bearing.
NOT_DRAWING = ("calibration*", "encodings", "journal", "noise", "palette", "rendering_input")

totals = Counter()
failures = []


def record(name, passed=0, failed=0, skipped=0):
    totals.update(passed=passed, failed=failed, skipped=skipped)
    if failed:
        failures.append(name)
    print(f"{'FAILED' if failed else 'ok':6} {name}", flush=True)


def run(*command):
    words = [str(word) for word in command]
    return subprocess.run(
        words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )


def check(name, *commands):
    """Count the commands, which run side by side, as one test."""
    with ThreadPoolExecutor(CORES) as pool:
        failed = [done for done in pool.map(lambda c: run(*c), commands) if done.returncode]
    for done in failed:
        print(done.stdout)
    record(name, passed=int(not failed), failed=int(bool(failed)))
    return not failed


def c_files(*suffixes):
    files = (
        file
        for folder in ("server", "shaders", "proto", "tests", "client")
        for file in Path(folder).rglob("*")
    )
    return sorted((f for f in files if f.suffix in suffixes), key=lambda f: -f.stat().st_size)


def build(name, options, *targets):
    folder = BUILD / name
    again = ["--reconfigure"] if (folder / "build.ninja").exists() else []
    setup = run("meson", "setup", *again, folder, "-Dpython=false", *options)
    if setup.returncode:
        print(setup.stdout)
        record(f"{name}: meson setup", failed=1)
        return False
    return check(f"{name}: build", ["ninja", "-C", folder, *targets])


@functools.cache
def build_strictly():
    return build("werror", ["-Dwerror=true", "-Dtests=true"])


def unit_tests(name):
    done = run("meson", "test", "-C", BUILD / name, "--no-rebuild", "--verbose", "-t", 4)
    started, passed = (
        len(re.findall(rf"^\[ *{word} *\] ", done.stdout, re.M)) for word in ("RUN", "OK")
    )
    if done.returncode:
        print(done.stdout)
    record(f"{name}: {started} C unit tests", passed, max(started - passed, bool(done.returncode)))


def python_tests(name, programs, *selection):
    results = BUILD / f"{name}-results.xml"
    results.unlink(missing_ok=True)
    options = ["-q", "-rfEs", f"-n{min(CORES, 4)}", "--dist=worksteal", f"--junitxml={results}"]
    status = subprocess.call(
        [sys.executable, "-m", "pytest", *options, *selection],
        env={**os.environ, "LENSCAST_BIN_DIR": str(programs)},
    )
    counts = ElementTree.parse(results).find("testsuite").attrib if results.exists() else {}
    tests, failed, errors, skipped = (
        int(counts.get(key, 0)) for key in ("tests", "failures", "errors", "skipped")
    )
    passed = max(0, tests - failed - errors - skipped)
    record(f"{name}: pytest", passed, max(failed + errors, bool(status)), skipped)


def gather_programs(name, helpers_from=None):
    """Put the programs in one folder, as they are when installed."""
    folder = BUILD / name / "bin"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for program in ("lenscast-server", "lenscast-worker", "lenscast-import", "lenscast-keys"):
        source = name if program in THREADED else helpers_from or name
        shutil.copy(next((BUILD / source / "server").rglob(program)), folder)
    for module in (BUILD / (helpers_from or name) / "server").glob("lenscast-import-*.so"):
        shutil.copy(module, folder)
    return folder


def is_only_a_librarys_leak(report):
    """Assimp leaks on damaged files; it is C++, and we are not. Mesa and its LLVM leak a little.
    Mesa is unloaded before leaks are listed, so no suppression can name it, and its frames are put
    down to no module or to whichever lies nearby: in a worker, only our own callers count."""
    text = report.read_text(errors="replace")
    ours = r"server/|lenscast-worker|/lib(c|zstd|turbojpeg|isal)\.so"
    theirs = [
        not re.search(ours, caller) if "lenscast-worker" in allocator else "operator new" in caller
        for allocator, caller in re.findall(r" leak of .*\n +#0 (.*)\n(.*)", text)
    ]
    faults = re.search(r"ERROR: (?!LeakSanitizer: detected)|runtime error", text)
    return bool(theirs) and all(theirs) and not faults


@contextmanager
def no_reports(name):
    """Fail if a sanitizer reports anything in any process, even one whose death went unnoticed."""
    folder = BUILD / name / "reports"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    log = f"log_path='{folder}/report'"
    os.environ.update(
        ASAN_OPTIONS=f"{log}:allocator_may_return_null=1",
        UBSAN_OPTIONS=f"{log}:print_stacktrace=1:halt_on_error=1",
        TSAN_OPTIONS=log,
    )
    yield
    reports = [report for report in sorted(folder.iterdir()) if not is_only_a_librarys_leak(report)]
    for report in reports[:5]:
        print(report, report.read_text(errors="replace")[:8000], sep="\n")
    record(f"{name}: {len(reports)} sanitizer reports", int(not reports), int(bool(reports)))


def lint():
    python = (sys.executable, "-m")
    check("clang-format", ["clang-format", "--dry-run", "-Werror", *c_files(".c", ".cpp", ".h")])
    check("ruff", [*python, "ruff", "check", "."], [*python, "ruff", "format", "--check", "."])
    check("mypy", [*python, "mypy"])


def plain():
    if build_strictly():
        unit_tests("werror")
        python_tests("werror", gather_programs("werror"))


def gl():
    """The tests of pixels again, on the back end for GPUs."""
    if build_strictly():
        folders = [f"tests/{name}" for name in DRAWING]
        python_tests(
            "gl",
            gather_programs("werror"),
            *folders,
            *(f"--ignore-glob=*/test_{name}.py" for name in NOT_DRAWING),
            "--device=cpu-as-gpu",
            "-m",
            "not own_devices",
        )


def write_distinct_commands(folder):
    """Kernels differ between instruction sets only in their headers, which one of them covers."""
    commands = {}
    for entry in json.loads((BUILD / "werror/compile_commands.json").read_text()):
        commands.setdefault(entry["output" if "gl/unpack" in entry["file"] else "file"], entry)
    folder.mkdir(exist_ok=True)
    (folder / "compile_commands.json").write_text(json.dumps(list(commands.values())))


def tidy():
    if build_strictly():  # It makes the compile commands and the generated headers.
        write_distinct_commands(BUILD / "tidy")
        tool = ("clang-tidy", "--quiet", "-p", BUILD / "tidy")
        check("clang-tidy", *([*tool, file] for file in c_files(".c", ".cpp")))


@functools.cache
def build_for_asan():
    return build("asan", ASAN)


@functools.cache
def build_for_tsan():
    return build("tsan", TSAN, *(f"server/{program}" for program in THREADED))


def asan():
    if build_for_asan():
        with no_reports("asan"):
            unit_tests("asan")
            python_tests("asan", gather_programs("asan"), "-m", "not once")


def tsan():
    if build_strictly() and build_for_tsan():
        with no_reports("tsan"):
            programs = gather_programs("tsan", helpers_from="werror")
            python_tests("tsan", programs, "-m", "threads and not once")


STAGES = {stage.__name__: stage for stage in (lint, plain, gl, tidy, asan, tsan)}
AHEAD = {"asan": build_for_asan, "tsan": build_for_tsan, "tidy": tidy}


def cpu_seconds():
    """Of the commands that have ended, those that were run ahead included."""
    times = os.times()
    return times.children_user + times.children_system


def give_way():
    """On Linux this lowers the calling thread alone, and what it starts."""
    with suppress(OSError):
        os.nice(19)


def main():
    parser = argparse.ArgumentParser(prog="./run test", description=__doc__)
    parser.add_argument("stages", nargs="*", help=f"any of {', '.join(STAGES)}; by default all")
    parser.add_argument("--only-build", action="store_true", help=argparse.SUPPRESS)
    words = parser.parse_args()
    stages = words.stages or list(STAGES)
    if unknown := set(stages) - set(STAGES):
        parser.error(f"there is no stage '{unknown.pop()}'; choose from {', '.join(STAGES)}")
    os.chdir(ROOT)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # Or every stage compiles every test again.
    if set(stages) - {"lint", "asan"}:
        build_strictly()
    if words.only_build:
        return False
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Or each Python that starts spins up a pool.
    # Tests spend much of their time waiting, so compilers and clang-tidy use the idle cores.
    with ThreadPoolExecutor(1, initializer=give_way) as spare:
        ahead = {name: spare.submit(step) for name, step in AHEAD.items() if name in stages}
        for name in sorted(stages, key=lambda name: name == "tidy"):
            start, used = time.monotonic(), cpu_seconds()
            print(f"== {name}", flush=True)
            if name in ahead:
                ahead[name].result()
            if name != "tidy":
                STAGES[name]()
            wall, used = time.monotonic() - start, cpu_seconds() - used
            print(f"== {name} took {wall:.0f} s, and {used:.0f} s of CPU time\n", flush=True)
    for name in failures:
        print(f"FAILED {name}")
    if totals["skipped"]:
        print(f"{totals['skipped']} skipped, for the reasons above")
    print(f"{totals['passed']} passed, {totals['failed']} failed")
    return bool(totals["failed"])


if __name__ == "__main__":
    sys.exit(main())

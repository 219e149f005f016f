"""The package that a library or header comes from, with its licence."""

from __future__ import annotations

import json
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from commands import run

_COMMON_LICENCES = Path("/usr/share/common-licenses")


@dataclass(frozen=True)
class Package:
    name: str
    version: str
    licence: str
    source: str
    texts: tuple[Path, ...]


def from_debian(file: Path) -> Package:
    # Where /lib is a link to /usr/lib, dpkg may know the file by either name.
    pattern = "*" + str(file.resolve()).removeprefix("/usr")
    owner = run("dpkg-query", "--search", pattern).partition(": ")[0]
    fields = "${Package} ${Version} ${source:Package}"
    name, version, source = run("dpkg-query", "--show", f"--showformat={fields}", owner).split()
    notice = Path("/usr/share/doc", name, "copyright")
    cited = set(re.findall(rf"{_COMMON_LICENCES}/([\w.-]*\w)", notice.read_text()))
    texts = [text for text in sorted(_COMMON_LICENCES.iterdir()) if text.name in cited]
    return Package(name, version, "see `copyright`", f"`apt source {source}`", (notice, *texts))


def from_conda(prefix: Path) -> dict[Path, Package]:
    """By the paths of its files as they were downloaded. Installing writes the prefix into some,
    and then OpenSSL would read its settings from that folder on every user's machine."""
    packages = {}
    for path in prefix.glob("conda-meta/*.json"):
        record = json.loads(path.read_text())
        folder, licence = Path(record["extracted_package_dir"]), record["license"]
        texts = [*folder.glob("info/licenses/**/*"), *folder.glob("share/licenses/**/*")]
        if "GCC-exception" in licence:  # Its package has the exception alone.
            texts.append(_COMMON_LICENCES / "GPL-3")
        about = json.loads((folder / "info" / "about.json").read_text())
        source = f"{about.get('home', '')}, as built by conda-forge ({record['build']})"
        files = tuple(text for text in sorted(texts) if text.is_file())
        package = Package(record["name"], record["version"], licence, source, files)
        packages.update({folder / name: package for name in record["files"]})
    return packages


def write_licences(packages: Iterable[Package], folder: Path) -> None:
    lines = [
        "# Other projects' code in this wheel\n",
        "Each package's licence is in the folder of its name. The libraries are separate files in",
        "`libexec/lenscast`, under the prefix of the installation, and you may replace them.",
        "This software is based in part on the work of the Independent JPEG Group.\n",
        "| Package | Version | Licence | Source |",
        "|---|---|---|---|",
    ]
    for package in sorted(set(packages), key=lambda package: package.name):
        if not package.texts:
            raise SystemExit(f"run: the package {package.name} has no licence file")
        (folder / package.name).mkdir(parents=True)
        for text in package.texts:
            shutil.copyfile(text, folder / package.name / text.name)
        lines.append(
            f"| {package.name} | {package.version} | {package.licence} | {package.source} |"
        )
    (folder / "README.md").write_text("\n".join([*lines, ""]))

"""`lenscast generate`, `preview`, `merge` and `check`.

Each imports `dataset` when it runs, so that the other commands start without it.
"""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Callable

import click

from .._session.client import Client
from .._world.captures import PRESETS
from . import common
from .access import Access, access_options

if TYPE_CHECKING:
    from ..dataset import Dataset

Command = Callable[..., None]
_MOST_FAULTS_SHOWN = 100
_PICTURES = (".png", ".jpg", ".jpeg")

_RECIPE_OPTIONS = (
    click.argument("recipe", required=False),
    click.option(
        "--models",
        type=common.FILE,
        multiple=True,
        show_default="the recipe's, or the shipped models",
        help="A folder of models, or one model file. This flag may be repeated.",
    ),
    click.option(
        "--classes",
        type=common.FILE,
        metavar="FILE",
        show_default="the recipe's, or in order of name",
        help="Take the classes and their ids from a YOLO `data.yaml`, or from a text file with one "
        "name on each line.",
    ),
    common.unit_option,
    common.up_axis_option,
    click.option("--seed", metavar="N", default=0, show_default=True, help="The random seed."),
    click.option(
        "--size",
        metavar="WxH",
        show_default="the recipe's, or 640x480",
        help="The image size in pixels. If a calibration file holds several cameras, the size also "
        "chooses among them.",
    ),
    click.option(
        "--calibration",
        type=common.FILE,
        metavar="FILE",
        show_default="the recipe's",
        help="Render with the image size, intrinsics and distortion in this calibration file.",
    ),
    common.calibration_key_option,
    click.option(
        "--backgrounds",
        type=common.FILE,
        metavar="DIR",
        show_default="the recipe's",
        help="A folder of photographs to use as backgrounds.",
    ),
    click.option(
        "--quality",
        type=click.Choice(PRESETS),
        show_default="the recipe's",
        help="The preset of rendering effects.",
    ),
    click.option(
        "--split",
        metavar="TRAIN,VAL,TEST",
        show_default="the recipe's, or 80,10,10",
        help="The relative sizes of the training, validation and test splits.",
    ),
    access_options,
    common.device_option,
)


def _recipe_options(command: Command) -> Command:
    for option in reversed(_RECIPE_OPTIONS):
        command = option(command)
    return command


def _add_calibration_keys(options: dict[str, Any]) -> None:
    if keys := common.calibration_keys(options.pop("calibration_keys"), options["calibration"]):
        options["calibration"] = {**keys, "path": options["calibration"]}


def _openers(servers: tuple[str, ...], access: Access) -> list[Callable[[], Client]]:
    access.check_is_for(servers)
    return [partial(access.connect, server, "generate") for server in servers]


def _announce(made: Dataset) -> None:
    if made.report is None:
        click.echo(f"This shard is in {made.folder}. Once all are done, run: lenscast merge")
        return
    splits = ", ".join(f"{count} {name}" for name, count in made.splits.items())
    click.echo(f"{made.folder} holds {made.count} images ({splits})\nReport: {made.report}")


@click.command()
@click.option(
    "--out",
    type=common.FILE,
    metavar="DIR",
    required=True,
    help="A new or empty folder, or a dataset to resume or extend.",
)
@click.option(
    "--count",
    type=int,
    metavar="N",
    required=True,
    help="The number of images in the whole dataset, up to 100 million.",
)
@click.option(
    "--format",
    "formats",
    metavar="NAMES",
    multiple=True,
    default=["coco"],
    show_default=True,
    help="The formats to write, separated by commas: any of coco, bop, yolo, yolo-seg, yolo-obb, "
    "yolo-pose and webdataset.",
)
@click.option(
    "--masks",
    default="rle",
    metavar="[rle|polygon]",
    show_default=True,
    help="How masks are stored in the COCO annotations.",
)
@click.option(
    "--passes",
    metavar="NAMES",
    multiple=True,
    help="Also store these passes, losslessly. Separate them by commas, as in `normal,semantic`.",
)
@click.option(
    "--image-format",
    default="png",
    metavar="[png|jpg]",
    show_default=True,
    help="The file format of the colour images. JPEG is written at quality 95.",
)
@click.option(
    "--min-visible",
    metavar="FRACTION",
    default=0.1,
    show_default=True,
    help="An object with a smaller `visible_fraction` gets no label. BOP keeps every object.",
)
@_recipe_options
@click.option(
    "--workers",
    type=int,
    metavar="N",
    show_default="one per core, or one per GPU",
    help="The number of render processes of each server that this command starts.",
)
@click.option(
    "--server",
    metavar="HOST:PORT",
    multiple=True,
    help="Use this running server instead of starting one. Repeat the flag to spread the work over "
    "several servers.",
)
@click.option(
    "--shard",
    metavar="I/N",
    help="Generate only part I of N, counting from 0. `lenscast merge` joins the parts.",
)
@click.option("--dask", metavar="ADDRESS", help="Render on the workers of this Dask scheduler.")
def generate(
    formats: tuple[str, ...],
    passes: tuple[str, ...],
    models: tuple[Path, ...],
    server: tuple[str, ...],
    access: Access,
    **options: Any,
) -> None:
    """Generate a labelled dataset from models and a recipe, or resume one.

    RECIPE is a recipe file, or the name of a shipped recipe such as `tabletop`. Without it, every
    key of the recipe has its default. Flags take precedence over the recipe.
    """
    from .. import dataset

    _add_calibration_keys(options)
    options.update(models=models or None, servers=_openers(server, access))
    _announce(dataset.generate(format=",".join(formats), passes=",".join(passes), **options))


@click.command()
@click.option(
    "--out",
    type=common.FILE,
    default="preview.png",
    show_default=True,
    help="The PNG or JPEG file to write, or a folder for `preview.png`. An earlier preview is "
    "replaced, but no other file is.",
)
@click.option(
    "--count", metavar="N", default=9, show_default=True, help="The number of images, up to 200."
)
@click.option(
    "--photos",
    type=common.FILE,
    metavar="DIR",
    help="A folder of real photographs to show beside the images and to compare them with.",
)
@_recipe_options
@common.server_option
def preview(
    out: Path, models: tuple[Path, ...], server: str | None, access: Access, **options: Any
) -> None:
    """Render a recipe's first images, with their labels, on one sheet.

    RECIPE is as for `lenscast generate`, which would begin with the same images.
    """
    from ..dataset._sets.preview import write_preview

    _add_calibration_keys(options)
    servers = _openers((server,) if server else (), access)
    file = out if out.suffix.lower() in _PICTURES else out / "preview.png"
    sheet = write_preview(file, models=models or None, servers=servers, **options)
    if "comparison" in sheet.info:
        click.echo(sheet.info["comparison"])
    click.echo(file)


@click.command()
@click.argument("shards", type=common.FILE, nargs=-1)
@click.option(
    "--out",
    type=common.FILE,
    metavar="DIR",
    help="The folder for the merged dataset. It is required if there are several SHARDS.",
)
def merge(shards: tuple[Path, ...], out: Path | None) -> None:
    """Merge the shards of a dataset into a finished dataset.

    SHARDS are the folders that `lenscast generate --shard` wrote. If all shards were written into
    one folder, give only that folder, and the dataset is finished there.
    """
    from .. import dataset

    _announce(dataset.merge(*shards, out=out))


@click.command()
@click.argument("folder", type=common.FILE)
def check(folder: Path) -> None:
    """Check a dataset for missing or altered files and inconsistent labels.

    FOLDER is the dataset's folder. If there are faults, the command lists the first 100 and exits
    with status 1.
    """
    from .. import dataset
    from ..dataset._sets.check import advice_on

    count, remedies = 0, dict[str, None]()
    for count, fault in enumerate(dataset.check(folder), 1):
        remedies[advice_on(fault)] = None
        if count <= _MOST_FAULTS_SHOWN:
            click.echo(fault)
    if count:
        advice = " ".join(filter(None, remedies))
        raise click.ClickException(f"{folder} has {count} fault{'s' * (count > 1)}. {advice}")
    click.echo(f"{folder} is sound")

"""A recipe: its keys, the files that they name, and what identifies it."""

from __future__ import annotations

import copy
import inspect
import json
import os
import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Union

from ..._assets.references import Importer
from ..._camera.camera import Camera
from ..._errors import Error, InvalidArgumentError, UnsupportedVersionError
from ..._json import Json, KeyPath, dumps, spell
from ..._session.client import Client
from ..._text import PathLike
from ..._world.captures import without_none
from ..._world.scene_file import Scene, _line_at, _walk, read_scene
from .checks import KeyFault, fault, text
from .class_names import listed_in, ordered
from .defaults import settle, settle_for_classes, shares_of
from .finding.appearance import Appearance
from .finding.materials import sort_into_materials
from .finding.search import IMAGES, MODELS, PANORAMAS, Kind, find_all, locate, locate_all, portable
from .identity import Source, asset_hashes, function_hash, importer_of
from .library import SHIPPED, Model, find_models
from .migration import strip_additions, upgraded
from .schedule import Place, Schedule
from .schema import FORMAT, read_keys
from .sensors import settled_noise
from .server_keys import check_optics
from .terrain_keys import check_terrain, refuse_indoor_keys

if TYPE_CHECKING:
    from .arrangement import Arrangement
    from .draws import Draws

Customise = Callable[["Arrangement", "Draws"], None]
Paths = Union[PathLike, Sequence[PathLike]]

# For each kind of file besides the models: its key, its extensions and the shipped folder.
_COLLECTIONS: dict[str, tuple[Any, Kind, str]] = {
    "distractors": (("distractors", "models"), MODELS, "distractors"),
    "textures": (("ground", "textures"), IMAGES, "surfaces"),
    "backgrounds": (("backgrounds",), IMAGES, "backdrops"),
    "environments": (("lights", "environments"), PANORAMAS, "rooms"),
}
MIRROR = "mirror"
_ADDED = ("mirrors", "terrain", "classes")
_INTRINSICS = {"width": 640, "height": 480, "fov_x_deg": [45.0, 70.0], "centre_shift": 0.02}
_PLACING = {"pose", "position", "eye", "parent", "quat_xyzw", "quat_wxyz", "rpy_deg"}

_DETAILED_SIDE = 1000  # From here on props get finer print.


class Origin(NamedTuple):
    """How a set that is being extended was begun."""

    as_first: bool = False  # By 0.1.0, whose search found other files.
    format: int = FORMAT  # For a recipe that names none.


class Recipe:
    """What a dataset shows. Made by `Recipe.load`; it can be pickled.

    Attributes:
        classes: The names of the classes, in the order of their ids.
        models: The labelled models, sorted by the names of their classes.
        split_names: Those of `train`, `val` and `test` that get images.
        views: Images of each arrangement, or frames of each clip.
        size: The images' width and height.
        lens: The lens's name.
        has_distortion: The calibration has a coefficient that is not 0.
        scales_instances: Objects may have another size than their models.
        has_flow: Arrangements are clips.
        noisy: Colour and depth have sensor noise.
    """

    def __init__(
        self,
        written: Json,
        folders: Mapping[str, Path],
        customise: Customise | None,
        origin: Origin,
    ):
        self._written, self._as_first = copy.deepcopy(written), origin.as_first
        base = {"format": written.get("format") or origin.format}
        upgrade = upgraded if base["format"] == 1 else dict
        written = upgrade({**written, **base})
        keys: Json = read_keys(written, ())
        self.keys = keys
        self.customise = customise
        # Now, because a process that unpickles the function may not find its source.
        self._function = {"customise": function_hash(customise)} if customise else {}
        self._folders = {key: folder.absolute() for key, folder in folders.items()}
        self._assets: dict[str, str] | None = None
        self._collections = {**_COLLECTIONS, **_further_collections(keys)}
        if keys["terrain"]:
            refuse_indoor_keys(keys, read_keys(upgrade(base), ()))
        self._settle_camera()
        settle(keys, written)
        if keys["noise"]:
            lens = (keys["camera"]["calibration"] or {}).get("lens", "pinhole")
            keys["noise"] = settled_noise(keys["noise"], lens, self._as_first)
        self._appearances: dict[Path, Appearance] = {}
        self.files = {kind: self._find_files(kind) for kind in self._collections}
        self.models = self._find_models()
        self.classes = ordered({model.label: model.path for model in self.models}, keys["classes"])
        settle_for_classes(keys, {model.label for model in self.models}, self.classes)
        self._keep_distractors_apart()
        with _about(("ground", "materials")):
            maps = self.files.get("materials")
            self._materials = sort_into_materials(maps.values()) if maps else []
        self.schedule = Schedule(keys["split"], keys["empty_share"])

        camera = keys["camera"]["calibration"] or keys["camera"]
        self.split_names = [name for name, share in keys["split"].items() if share]
        self.views: int = keys["views"]
        self.size: tuple[int, int] = (camera["width"], camera["height"])
        self._resolution = 256 if max(self.size) < _DETAILED_SIDE else 512
        self.lens: str = camera.get("lens", "pinhole")
        self.has_distortion = any(camera.get("distortion") or ())
        scatters = keys["terrain"]["scatters"] if keys["terrain"] else ()
        scaled = [keys["objects"], *(scatter for scatter in scatters if scatter["class"])]
        self.scales_instances: bool = any(one["scale"] != [1, 1] for one in scaled)
        self.has_flow = keys["clip"] is not None
        self.noisy = keys["noise"] is not None
        if keys["terrain"]:
            check_terrain(keys["terrain"], self.models)
        if keys["mirrors"] and MIRROR in self.classes:
            raise fault(("mirrors",), f"the class '{MIRROR}' is theirs; give yours another 'label'")

    @staticmethod
    def load(
        source: PathLike | Mapping[str, Any] | None = None,
        *,
        models: Paths | None = None,
        classes: PathLike | Sequence[str] | None = None,
        unit: str | None = None,
        up_axis: str | None = None,
        size: str | Sequence[int] | None = None,
        calibration: PathLike | Mapping[str, Any] | None = None,
        backgrounds: Paths | None = None,
        quality: str | Mapping[str, Any] | None = None,
        split: str | Sequence[float] | None = None,
        customise: Customise | None = None,
    ) -> Recipe:
        """Read a recipe's file, a dict of the same form or a shipped recipe's name.

        The keywords replace what it says. `customise(arrangement, random)` may change each
        arrangement before it is drawn.
        """
        return Recipe._load(
            source,
            Origin(),
            models=models,
            classes=classes,
            unit=unit,
            up_axis=up_axis,
            size=size,
            calibration=calibration,
            backgrounds=backgrounds,
            quality=quality,
            split=split,
            customise=customise,
        )

    @staticmethod
    def _load(
        source: PathLike | Mapping[str, Any] | None,
        origin: Origin,
        *,
        size: Any = None,
        calibration: Any = None,
        classes: Any = None,
        customise: Customise | None = None,
        **replacing: Any,
    ) -> Recipe:
        inspect.signature(Recipe.load).bind(**replacing)
        scene = _read(source)
        overrides = without_none(**replacing, classes=listed_in(classes))
        if customise is not None and not callable(customise):
            raise InvalidArgumentError(f"customise must be a function, not {customise!r}")
        content = {**scene.content, **overrides}
        if (version := content.get("format")) not in (None, *range(1, FORMAT + 1)):
            message = f"this version reads recipes of formats 1 to {FORMAT}, not {version!r}"
            raise _blame(scene, ("format",), UnsupportedVersionError(message))
        folders = {key: Path() if key in overrides else scene.folder for key in content}
        replaced: list[KeyPath] = [(key,) for key in overrides]
        if isinstance(written := content.get("camera") or {}, Mapping) and (
            camera := _camera_overrides(size, calibration, written.get("calibration"))
        ):
            content["camera"] = {**written, **camera}
            folders["camera"] = scene.folder if calibration is None else Path()
            replaced += [("camera", key) for key in camera]
        try:
            return Recipe(content, folders, customise, origin)
        except KeyFault as error:
            cause = error.__cause__ if isinstance(error.__cause__, Error) else error
            if any(error.path[: len(path)] == path for path in replaced):
                scene = Scene({})
            raise _blame(scene, error.path, type(cause)(str(error))) from None

    def _as_begun(self, origin: Origin) -> Recipe:
        recipe = Recipe(self._written, self._folders, None, origin)
        recipe.customise, recipe._function = self.customise, self._function
        return recipe

    def _posed_as_in(self, assets: Mapping[str, str]) -> Recipe:
        """A set that was begun without its SDF files' poses carries on without them."""

        def as_begun(kind: str, model: Model) -> Model:
            plain = replace(model, appearance=model.appearance._replace(pose=None))
            names = (_sdf_asset(kind, plain, file) for file in plain.appearance.sources)
            return plain if any(name in assets for name in names) else model

        recipe = copy.copy(self)
        recipe.models = [as_begun("models", model) for model in self.models]
        distractors = [as_begun("distractors", model) for model in self._distractors()]
        if recipe.models == self.models and distractors == self._distractors():
            return self
        recipe._appearances = {**self._appearances, **{m.path: m.appearance for m in distractors}}
        recipe._assets = None
        return recipe

    def place_of(self, seed: int, index: int) -> Place:
        """The arrangement, view and split of an image. The splits are the same for every seed."""
        if index < 0:
            raise InvalidArgumentError(f"images count from 0, so there is no image {index}")
        arrangement, view = divmod(index, self.views)
        return Place(arrangement, view, self.schedule.turn_of(arrangement)[0])

    def to_dict(self) -> Json:
        """Every key, with its default filled in. Files have the names that `assets` gives them."""
        keys = copy.deepcopy(self.keys)
        keys["models"] = [
            {
                "path": f"models/{model.name}",
                **{key: getattr(model, key) for key in ("label", "bop_id", "unit", "up_axis")},
                "symmetries": copy.deepcopy(model.symmetries),
                **model.options._replace(package_paths=()).given(),
                **({"keypoints": copy.deepcopy(model.keypoints)} if model.keypoints else {}),
            }
            for model in self.models
        ]
        for kind, (path, _, _) in self._collections.items():
            holder = reduce(getitem, path[:-1], keys)
            holder[path[-1]] = holder[path[-1]] and kind
        if keys["format"] == 1:
            strip_additions(keys)
        # Sets that were made before these keys existed are still the same sets.
        return {key: value for key, value in keys.items() if value or key not in _ADDED}

    def assets(self, client: Client | None = None) -> dict[str, str]:
        """The SHA-256 of each file that can affect an image, and of the user's function.

        The importer lists the side files. Where none is installed, it takes a `client`'s server's.
        """
        return self._assets_by(importer_of(client) if client else None)

    def _assets_by(self, remote: Importer | None) -> dict[str, str]:
        if self._assets is None:
            named = {f"models/{m.name}": Source(m.path, m.options) for m in self.models}
            for kind, files in self.files.items():
                named.update((f"{kind}/{name}", Source(file)) for name, file in files.items())
            for kind, models in (("models", self.models), ("distractors", self._distractors())):
                for model in models:
                    for file in model.appearance.sources:
                        named[_sdf_asset(kind, model, file)] = Source(file)
            self._assets = dict(sorted({**asset_hashes(named, remote), **self._function}.items()))
        return dict(self._assets)

    def own_pictures(self) -> list[Path]:
        """The photographs, textures and panoramas that are not shipped."""
        kinds = (
            files for kind, files in self.files.items() if self._collections[kind][1] is not MODELS
        )
        pictures = dict.fromkeys(file for files in kinds for file in files.values())
        return [file for file in pictures if not file.is_relative_to(SHIPPED / "assets")]

    def __repr__(self) -> str:
        modes = ", ".join(shares_of(self.keys["placement"]["mode"]))
        return f"<Recipe: {len(self.classes)} classes, {modes}>"

    def _roots(self, kind: str) -> list[Path]:
        path, _, shipped = self._collections[kind]
        written: Any = reduce(getitem, path, self.keys)
        folder = self._folders.get(str(path[0]), Path())
        with _about(path):
            listed = [root for one in written or () for root in locate_all(one, folder)]
        return listed or [SHIPPED / "assets" / shipped]

    def _find_models(self) -> list[Model]:
        shared = {key: self.keys[key] for key in ("unit", "up_axis") if self.keys[key]}
        entries = self.keys["models"]
        if entries is None:
            for key in shared:
                raise fault((key,), f"'{key}' describes your own models, and none are given")
            entries = read_keys({"models": SHIPPED / "assets" / "household"}, ())["models"]
        located = []
        for index, entry in enumerate(entries):
            with _about(("models", index) if len(entries) > 1 else ("models",)):
                defaults = {key: entry[key] or value for key, value in shared.items()}
                paths = locate_all(entry["path"], self._folders.get("models", Path()))
                if entry["package_paths"]:
                    folder = self._folders["models"]
                    defaults["package_paths"] = [locate(p, folder) for p in entry["package_paths"]]
                located += [{**entry, **defaults, "path": path} for path in paths]
        distractors = {file.resolve() for file in self.files["distractors"].values()}
        claims = {root.resolve() for root in self._roots("distractors")}

        def is_wanted(root: Path, file: Path) -> bool:
            """A file that both reach goes to the one that names it more closely."""
            if (real := file.resolve()) not in distractors:
                return True
            above = [real, *real.parents]
            named = (above.index(path) for path in (root.resolve(),) if path in above)
            return claims.isdisjoint(above[: next(named, len(above))])

        with _about(("models",)):
            return find_models(located, is_wanted, self._as_first)

    def _keep_distractors_apart(self) -> None:
        """No object may be drawn both with a label and without."""
        models = {model.path.resolve() for model in self.models}
        files = self.files["distractors"].items()
        self.files["distractors"] = {n: file for n, file in files if file.resolve() not in models}
        keys = self.keys["distractors"]
        if not self.files["distractors"] and keys["count"][1] and keys["prop_share"] < 1:
            if keys["models"] is None:
                message = "the shipped distractors are your models; set 'distractors.count' to 0"
                raise fault(("models",), message)
            message = "every distractor is also a model, so the shipped shapes take their place"
            warnings.warn(message, stacklevel=2)
            keys["models"] = None
            self.files["distractors"] = self._find_files("distractors")

    def _find_files(self, kind: str) -> dict[str, Path]:
        (path, sought, _), roots = self._collections[kind], self._roots(kind)
        with _about(path):
            groups = find_all(roots, sought, self._as_first)
        found = {name: one for group in groups for name, one in group.items()}
        if sought is MODELS:
            self._appearances.update({one.file: one.appearance for one in found.values()})
        return {name: one.file for name, one in found.items()}

    def _distractors(self) -> list[Model]:
        return self._unlabelled("distractors")

    def _scenes(self) -> list[Model]:
        return self._unlabelled("scenes")

    def _unlabelled(self, kind: str) -> list[Model]:
        files = self.files.get(kind, {}).items()
        return [Model(name, file, appearance=self._appearances[file]) for name, file in files]

    def _settle_camera(self) -> None:
        camera = self.keys["camera"]
        if camera["framing"] and camera["distance"]:
            raise fault(("camera", "distance"), "a camera takes 'framing' or 'distance', not both")
        if not camera["distance"]:
            camera["framing"] = camera["framing"] or [0.6, 0.95]
        given = camera["calibration"]
        for key, default in _INTRINSICS.items():
            if given is None and camera[key] is None:
                camera[key] = copy.copy(default)
            elif given is not None and camera[key] is not None:
                raise fault(("camera", key), f"a 'calibration' already fixes the camera's '{key}'")
        if given is not None:
            with _about(("camera", "calibration")):
                given = {"path": given} if isinstance(given, str) else dict(given)
                for key in _PLACING.intersection(given):
                    raise InvalidArgumentError(f"the recipe places the camera; drop '{key}'")
                if "path" in given:
                    written = text(given.pop("path"), ("path",))
                    lens = Camera.from_file(locate(written, self._folders["camera"]), **given)
                else:
                    lens = Camera(**given)
                if lens.lens == "lidar":
                    raise InvalidArgumentError("a recipe makes pictures, so it takes no lidar")
            unwanted = _PLACING | {"near", "far"}.difference(given)
            keys = {key: value for key, value in lens.to_dict().items() if key not in unwanted}
            camera["calibration"] = json.loads(dumps(keys))
            check_optics(camera["calibration"], ("camera", "calibration"))


def layer_kind(place: int) -> str:
    """The name in `Recipe.files` of a terrain layer's textures."""
    return f"layer_{place + 1}"


def _further_collections(keys: Json) -> dict[str, tuple[Any, Kind, str]]:
    """Those that only some recipes have."""
    places = range(len(keys["terrain"]["layers"]) if keys["terrain"] else 0)
    found = {layer_kind(n): (("terrain", "layers", n, "textures"), IMAGES, "soil") for n in places}
    optional = {("ground", "materials"): IMAGES, ("room", "scenes"): MODELS}
    given = {path: kind for path, kind in optional.items() if (keys[path[0]] or {}).get(path[1])}
    return {**found, **{path[1]: (path, kind, "") for path, kind in given.items()}}


@contextmanager
def _about(path: KeyPath) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise fault(path, f"{spell(path)}: {error}") from error


def _read(source: PathLike | Mapping[str, Any] | None) -> Scene:
    if source is None or isinstance(source, Mapping):
        return Scene(source or {})
    if not isinstance(source, (str, os.PathLike)):
        raise InvalidArgumentError(f"a recipe is a file's path or a dict, not {source!r}")
    path = Path(source).expanduser()
    shipped = SHIPPED / f"{path.name}.json"
    by_name = str(path) == path.name and not os.path.isfile(path) and os.path.isfile(shipped)
    try:
        return read_scene(shipped if by_name else path)
    except InvalidArgumentError as error:
        message = re.sub("a scene is one object: .*", "a recipe is one object: {...}", str(error))
        raise InvalidArgumentError(message) from None


def _blame(scene: Scene, path: KeyPath, error: Error) -> Error:
    """`error`, after the file and the line of `path` or of the nearest key that holds it."""
    if scene.path is None:
        return error.within("recipe")
    offsets = [offset for at, offset, _ in _walk(scene.text) if at == path[: len(at)]]
    return error.within(f"{scene.path}, line {_line_at(scene.text, offsets[-1])}")


def _camera_overrides(size: Any, given: Any, written: Any) -> Json:
    """A size applies to the calibration that is given, or else to the one in the recipe."""
    camera = {} if given is None else {**dict.fromkeys(_INTRINSICS), "calibration": given}
    if size is None:
        return camera
    if (calibration := camera.get("calibration", written)) is None:
        return _sides(size)
    keys = calibration if isinstance(calibration, Mapping) else {"path": calibration}
    if "path" not in keys:
        raise InvalidArgumentError("the calibration's keys fix the size, so give no other")
    return {**camera, "calibration": {**keys, **_sides(size)}}


def _sides(size: Any) -> Json:
    try:
        width, height = map(int, size.lower().split("x")) if isinstance(size, str) else size
    except (TypeError, ValueError):
        raise InvalidArgumentError(f"a size is like 640x480 or (640, 480), not {size!r}") from None
    return {"width": width, "height": height}


def _sdf_asset(kind: str, model: Model, file: Path) -> str:
    """Its name in a manifest, which so records whether the set has the file's pose."""
    group = "posed_sdf" if model.appearance.pose else "sdf"
    return f"{group}/{kind}/{model.name}/{portable(file.name)}"

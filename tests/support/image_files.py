"""Image files of known pixels, written by each format's own library."""

import io
import tempfile
from pathlib import Path

import OpenEXR
import pillow_heif
import tifffile
from PIL import Image, ImageCms

from support.stage import QUARTERS, enlarged, to_linear

PIXELS = enlarged(QUARTERS, 32)[:, 8:-8]
SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
# Under it, the first channel is sRGB's green and the second its red.
SWAPPED = SRGB.replace(b"rXYZ", b"?XYZ").replace(b"gXYZ", b"rXYZ").replace(b"?XYZ", b"gXYZ")
_FINEST = {
    "avif": {"quality": 100, "subsampling": "4:4:4", "speed": 10},
    "jpeg": {"quality": 100, "subsampling": 0},
    "webp": {"lossless": True, "exact": True},
}


def encode(kind, pixels=PIXELS, mode=None, **options):
    if kind == "exr":
        return exr({"RGB": to_linear(pixels / 255).astype("f4")})
    image, file = Image.fromarray(pixels), io.BytesIO()
    image = image.convert(mode or image.mode)
    if kind == "heic":
        pillow_heif.from_pillow(image).save(file, quality=100, chroma=444, **options)
    else:
        image.save(file, kind, **_FINEST.get(kind, {}) | options)
    return file.getvalue()


def tagged(kind, orientation=6):
    """With a colour profile and an orientation."""
    exif = Image.Exif()
    exif[0x112] = orientation
    return encode(kind, exif=exif.tobytes(), icc_profile=SWAPPED)


def tiff(array, photometric="rgb", **options):
    file = io.BytesIO()
    tifffile.imwrite(file, array, photometric=photometric, **options)
    return file.getvalue()


def exr(channels, **header):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.exr")
        OpenEXR.File(header, {n: a.copy() for n, a in channels.items()}).write(str(path))
        return path.read_bytes()

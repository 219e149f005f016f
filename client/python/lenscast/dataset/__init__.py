"""Training sets from a folder of models. See docs/datasets.md and docs/recipes.md.

from lenscast import dataset

made = dataset.generate(models="parts", out="set", count=1000, format=["coco", "yolo"])
"""

from ._recipes import Arrangement, Model, Motion, Recipe, Sample, Sampler, Samples
from ._sets.check import check
from ._sets.finish import Dataset
from ._sets.generate import generate
from ._sets.merge import merge
from ._sets.preview import preview

__all__ = [
    "Arrangement",
    "Dataset",
    "Model",
    "Motion",
    "Recipe",
    "Sample",
    "Sampler",
    "Samples",
    "check",
    "generate",
    "merge",
    "preview",
]

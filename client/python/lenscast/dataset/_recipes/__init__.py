"""What a dataset shows: recipes, and the samples that follow from one and a seed."""

from .arrangement import Arrangement, Motion
from .endless import Samples
from .library import Model
from .recipe import Recipe
from .sampler import ExportedModel, Instance, Sample, Sampler
from .schedule import Place

__all__ = [
    "Arrangement",
    "ExportedModel",
    "Instance",
    "Model",
    "Motion",
    "Place",
    "Recipe",
    "Sample",
    "Sampler",
    "Samples",
]

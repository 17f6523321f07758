"""Named benchmarks and users' own folders, as one ``ImageSet`` type."""

from tensorsub.datasets.catalog import CATALOG, data_home
from tensorsub.datasets.fetch import fetch
from tensorsub.datasets.imageset import ImageSet
from tensorsub.datasets.loading import is_installed, load
from tensorsub.datasets.splits import published_splits

__all__ = ["CATALOG", "ImageSet", "data_home", "fetch", "is_installed", "load", "published_splits"]

"""Downloading a named set from its makers."""

import hashlib
import tempfile
from pathlib import Path

from tensorsub.datasets.catalog import CATALOG, NamedSet, data_home, manual_route
from tensorsub.datasets.loading import find_copy, is_installed
from tensorsub.datasets.splits import read_splits


def fetch(name: str, mirror: str | None = None) -> Path:
    """Download what is missing of a named set into the data folder, and return the set's folder.

    Nothing is kept unless the decoded pixels match the set's checksum.

    Parameters
    ----------
    mirror : str, optional
        The address of a folder that holds the makers' files, to use in place of theirs.
    """
    if name not in CATALOG:
        raise ValueError(f"{name} is not one of {', '.join(CATALOG)}.")
    entry = CATALOG[name]
    folder = data_home() / entry.folder
    base, _, file = (entry.url or "").rpartition("/")
    wanted = [] if is_installed(name) else [Path(file)]
    if wanted and not entry.url:
        raise ValueError(f"The makers of {name} offer no download of this copy. {manual_route(name)}")
    for size in entry.train_sizes:
        splits = Path(entry.splits, f"{size}Train.zip")
        if not (folder / splits).exists() and not (folder / splits.with_suffix("")).exists():
            wanted.append(splits)

    for target in wanted:
        url = f"{(mirror or base).rstrip('/')}/{target.name}"
        (folder / target).parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".fetch", dir=folder) as staging:
            download = Path(staging, entry.folder, target.name)
            try:
                _download(url, download)
                if target.name != file:
                    read_splits(download, entry.count)
                elif pixel_checksum(entry, Path(staging)) != entry.checksum:
                    raise ValueError("its pixels do not match the checksum")
            except (OSError, ValueError) as error:
                raise OSError(f"Could not fetch {url}: {error}\n{manual_route(name)}") from None
            download.replace(folder / target)
    return folder


def pixel_checksum(entry: NamedSet, home: Path) -> str:
    """Return the checksum of a copy's decoded pixels, which does not depend on how they are packed."""
    digest = hashlib.sha256()
    with find_copy(entry, home) as (files, source):
        for image in entry.layout.read(files, source, None).images if entry.layout and files else []:
            digest.update(image.tobytes())
    return digest.hexdigest()[:32]


def _download(url: str, path: Path) -> None:
    import pooch  # slow to import, and needed only here

    path.parent.mkdir()
    pooch.HTTPDownloader(timeout=30)(url, str(path), None)

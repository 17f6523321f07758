"""Options that several commands share, and turning their text into values."""

import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

from typer import Argument, Option

if TYPE_CHECKING:
    from tensorsub import Key
    from tensorsub.datasets import ImageSet

T = TypeVar("T")

Data = Annotated[str, Argument(help="A name from `tensorsub data`, or a folder, archive or .mat file.")]
Size = Annotated[str | None, Option(metavar="HxW", help="Resize the images, as in 32x32.")]
Grey = Annotated[bool, Option("--grey", "--gray", help="Turn colour images grey.")]
Label = Annotated[str | None, Option(metavar="CONDITION", help="Predict this condition, not the person.")]
Private = Annotated[str | None, Option(metavar="CONDITION", help="What the stage should hide; `person` too.")]
Seed = Annotated[int, Option(help="Seeds everything that is random.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier output.")]
ModelKey = Annotated[Path | None, Option(help="The key file of a protected model.")]


def load_data(source: str, size: str | None, grey: bool, label: str | None) -> "ImageSet":
    """Load the set that a command's options describe."""
    from tensorsub import datasets

    if size is not None and not re.fullmatch(r"\s*\d+\s*([xX\u00d7,]\s*\d+\s*)?", size):
        raise ValueError(f"--size must be HEIGHTxWIDTH, as in 32x32; got {size!r}.")
    sides = [int(side) for side in re.findall(r"\d+", size or "")]
    data = datasets.load(source, (sides[0], sides[-1]) if sides else None, grey=grey)
    return data.relabel(label) if label else data


def load_key(path: Path | None) -> "Key | None":
    """Read the key file, if one was given."""
    from tensorsub import Key

    return None if path is None else Key.load(path)


def parse_list(option: str, text: str | None, kind: Callable[[str], T]) -> list[T]:
    """Split an option's value at its commas."""
    try:
        return list(dict.fromkeys(kind(item.strip()) for item in (text or "").split(",") if item.strip()))
    except ValueError:
        raise ValueError(f"{option} must be numbers with commas between them; got {text!r}.") from None


def allow_local_imports() -> None:
    """Let ``module:Name`` find a module in the current folder, without its files shadowing installed ones."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))

"""``tensorsub data``: list and fetch the named sets."""

from typing import Annotated

import typer

from tensorsub.cli.console import print_table, say

app = typer.Typer()
data = typer.Typer(help="List the named data sets, or fetch one.")
app.add_typer(data, name="data")


@data.callback(invoke_without_command=True)
def list_sets(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        from tensorsub.datasets import CATALOG, data_home, is_installed

        rows = [
            (name, "yes" if is_installed(name) else "no", entry.summary, f"{entry.count:,}")
            for name, entry in CATALOG.items()
        ]
        print_table(["Name", "Installed", "What it is", "Samples"], rows, text_columns=3)
        say(f"\nData folder: {data_home()} (set TENSORSUB_DATA to change it)")


@data.command()
def fetch(
    name: str, mirror: Annotated[str | None, typer.Option(help="Address of a folder with the makers' files.")] = None
) -> None:
    """Download a set from its makers, and check its pixels."""
    from tensorsub import datasets

    say(f"{name} is installed; its folder is {datasets.fetch(name, mirror)}")

"""Where the experiments put their tables and figures."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

RESULTS = Path(__file__).parent / "results"


def publish(name: str, table: pd.DataFrame, figure: Figure | None = None) -> None:
    """Print the table, and write it and the figure as ``results/<name>.csv`` and ``.png``."""
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv")
    if figure is not None:
        figure.savefig(RESULTS / f"{name}.png", dpi=110)
    print(f"\n{name}\n{table.to_string(float_format='{:.4g}'.format)}")

"""Does DTSA beat TSA and 2D-DLPP on Cai's splits of ORL, Yale and YaleB?"""

import pandas as pd
from common import panels, publish

from tensorsub import benchmark

tables, (figure, axes) = {}, panels(3)
for (name, sizes), ax in zip({"orl-32": (2, 5), "yale-32": (2, 5), "yaleb-32": (5, 10)}.items(), axes, strict=True):
    protocols = [benchmark.PublishedSplits(name, size) for size in sizes]
    results = benchmark.run(name, ["fisherfaces", "2ddlpp", "tsa", "dtsa"], protocols)
    tables[name] = 100 * results.table().set_index(["train_per_class", "method"])[["accuracy", "best_on_test"]]
    benchmark.plot_dimension(results, ax=ax).set_title(f"{name}, {sizes[-1]} a person")
publish("dtsa", pd.concat(tables), figure)

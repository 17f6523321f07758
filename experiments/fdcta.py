"""Does comparing time by canonical correlations beat the ratio rule on every mode? Weizmann, one person out."""

from common import panels, publish

from tensorsub import benchmark

results = benchmark.run("weizmann-actions", ["mpca", "tdcs", "fdcta"], benchmark.HoldOutCondition("person"))
scores = results.scores().assign(right=lambda rows: rows.accuracy * rows.n_test).groupby("method", sort=False)
table = (100 * scores.right.sum() / scores.n_test.sum()).to_frame("% of the 93 clips")
figure, (ax,) = panels(1)
benchmark.plot_dimension(results, ax=ax)
publish("fdcta", table, figure)

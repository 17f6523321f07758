"""The README's picture, from the bundled ORL alone."""

import numpy as np
from common import publish
from matplotlib.figure import Figure

import tensorsub as ts

faces = ts.datasets.load("orl", size=(56, 48))
train, probe = faces[np.arange(400) % 10 > 0], faces.images[:1]
hidden = np.where(np.arange(56)[:, None] < 32, probe, np.nan)
dtsa = ts.DTSA(shrinkage=0.5).fit(train.images, train.labels)
pictures = {
    "A face": probe[0],
    "A DTSA basis image": dtsa.basis_images(2)[1],
    "Gabor tensor, a slice": ts.GaborTensor(cell=1).fit_transform(probe)[0, ..., 28],
    "Scrambled by ELE": ts.ELE(ts.Key.generate()).transform(probe)[0],
    "Half hidden": hidden[0],
    "PixelImputer": ts.PixelImputer().fit(train.images).transform(hidden)[0],
}
figure = Figure((9, 3), layout="constrained")
left, right = figure.subfigures(1, 2)
for ax, (title, picture) in zip(left.subplots(2, 3).flat, pictures.items(), strict=True):
    ax.imshow(picture, cmap="gray", clim=(0, 230) if picture.max() > 2 or title == "Half hidden" else None)
    ax.set_title(title, fontsize=9)
    ax.set_axis_off()

table = ts.benchmark.run("orl", protocols=ts.benchmark.RandomPerClass(5)).table().set_index("method")
errors, ax = 100 - 100 * table.accuracy.drop("pixels")[::-1], right.subplots()
ax.bar_label(ax.barh(errors.index, errors), fmt="{:.1f}", padding=3)
ax.set(title="Errors on ORL, 5 training images a person, %", xticks=[], frame_on=False)
ax.title.set_fontsize(10)
publish("overview", errors.to_frame("errors"), figure)

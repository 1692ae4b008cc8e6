"""
Labelling pictures
==================

Four shapes, in any colour, size, place and turn, are saved as PNG files. The learner is given only
their paths. With the ``vectors`` extra it reads them with a pretrained model, which downloads once.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw

from skal import ActiveLearner

CORNERS = {"triangle": 3, "square": 4, "hexagon": 6, "disc": 60}
rng, folder = np.random.default_rng(0), TemporaryDirectory()
shapes = rng.choice(list(CORNERS), 96)
paths = [Path(folder.name, f"{number}.png") for number in range(len(shapes))]
for path, shape in zip(paths, shapes, strict=True):
    picture = Image.new("RGB", (96, 96), tuple(rng.integers(160, 256, 3).tolist()))
    circle = (*rng.uniform(38, 58, 2), rng.uniform(24, 36))
    colour = tuple(rng.integers(140, size=3).tolist())
    ImageDraw.Draw(picture).regular_polygon(circle, CORNERS[shape], rng.uniform(0, 360), colour)
    picture.save(path)

pool, unseen = paths[:72], paths[72:]
learner = ActiveLearner()
for _ in range(4):
    positions, rows = learner.query(pool, n_instances=4)
    learner.teach(rows, shapes[positions])  # in real use, someone looks at these
print(f"Accuracy from 16 labels: {learner.score(unseen, shapes[72:]):.0%}")

figure, panels = plt.subplots(2, 6, figsize=(7, 3), layout="constrained")
figure.suptitle("Predictions for new pictures")
for panel, path, guess in zip(panels.flat, unseen, learner.predict(unseen), strict=False):
    panel.imshow(plt.imread(path))
    panel.set(title=guess, xticks=[], yticks=[])
folder.cleanup()

"""
Labelling texts
===============

Which part of SciPy does a one-line summary describe? With the ``text`` extra, the default learner
reads each text with a pretrained model as well as by its words. The model downloads once.
"""

from importlib import import_module

import pandas as pd

from skal import ActiveLearner, FewLabelClassifier, compare

summaries = {
    function.__doc__.strip().splitlines()[0]: part
    for part in ("linalg", "ndimage", "optimize", "signal", "stats")
    for name in import_module(f"scipy.{part}").__all__
    if callable(function := getattr(import_module(f"scipy.{part}"), name)) and function.__doc__
}
texts, parts = pd.Series(list(summaries)), list(summaries.values())
print(texts.sample(5, random_state=0).to_string())

learners = {"default": ActiveLearner(), "words alone": ActiveLearner(FewLabelClassifier("words"))}
result = compare(
    texts, parts, strategies=learners, budget=40, batch_size=10, n_trials=3, verbose=False
)
print(result.summary(baseline="words alone").round(3).to_string())
axes = result.plot()

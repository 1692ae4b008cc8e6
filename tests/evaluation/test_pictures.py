import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression

from skal import Comparison, MetaRLQueryStrategy, plot_embedding, plot_picks

AWKWARD = [r"$\frac$", "_x"]  # broken mathematics, and a name that legends once hid


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.draw_without_rendering()


def problem(width):
    X, y = blobs(width=width)
    frame, labels = pd.DataFrame(X, columns=[*AWKWARD, "c"][:width]), np.array(AWKWARD)[y[:8]]
    return LogisticRegression().fit(frame[:8], labels), frame[8:], frame[:8], labels


def test_learning_curves_lie_in_their_bands(ax):
    scores = np.random.default_rng(0).random((2, 5, 3))
    Comparison(tuple(AWKWARD), 0, np.array([1, 2, 3]), {"accuracy": scores}).plot(ax=ax)

    assert [text.get_text() for text in ax.get_legend().get_texts()] == AWKWARD
    for line, band, curves in zip(ax.lines, ax.collections, scores, strict=True):
        np.testing.assert_allclose(line.get_ydata(), curves.mean(axis=0))
        top = curves.mean(axis=0) + 2.7764 * curves.std(axis=0, ddof=1) / 5**0.5
        assert band.get_paths()[0].vertices[:, 1].max() == pytest.approx(top.max(), abs=1e-4)


def test_the_picture_of_picks_shows_the_strategys_own(ax):
    arguments = problem(2)
    plot_picks(*arguments, n_instances=3, ax=ax)

    picks = MetaRLQueryStrategy().query(*arguments, 3)
    scores = MetaRLQueryStrategy().score_samples(*arguments)
    np.testing.assert_allclose([text.xy for text in ax.texts], arguments[1].iloc[picks])
    np.testing.assert_allclose(ax.collections[0].get_array(), np.sort(scores))
    assert [ax.get_xlabel(), ax.get_ylabel()] == AWKWARD


def test_picks_can_be_drawn_before_any_label_but_only_in_two_columns(ax):
    assert len(plot_picks(LogisticRegression(), blobs(width=2)[0].tolist(), ax=ax).texts) == 5
    with pytest.raises(ValueError, match="two columns, not 3"):
        plot_picks(*problem(3), ax=ax)


def test_the_embedding_has_three_histograms_for_each_column(ax):
    shown = np.asarray(plot_embedding(*problem(3), ax=ax).images[0].get_array())

    assert [label.get_text() for label in ax.get_yticklabels()] == [*AWKWARD, "c"]
    np.testing.assert_allclose(np.add.reduceat(shown, [0, 10, 20], axis=1), np.ones((3, 3)), 1e-4)

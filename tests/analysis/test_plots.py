import numpy as np
import polars as pl
import pytest
from matplotlib.text import Text

from simstudy import UsageError, summarize
from simstudy.analysis import plots

NAMES = (
    *("density", "qq", "p_values", "zip_plot", "estimate_vs_se", "lollipop", "se_spread"),
    *("nested_loop", "heat", "against", "root_n_bias"),
)


SHAPES = {"few": (1, 1, (100,)), "some": (6, 2, (100,)), "many": (15, 100, (50, 200))}


@pytest.fixture(scope="module", params=SHAPES.values(), ids=SHAPES)
def rows(request, make_rows):
    estimators, scenarios, sizes = request.param
    return make_rows(estimators, scenarios, 20, sizes)


@pytest.mark.parametrize("name", NAMES)
def test_a_plot_fits_a_page_and_holds_its_labels(rows, name):
    figure = getattr(plots, name)(rows)
    assert figure.get_figwidth() <= 7.5
    assert figure.get_figheight() <= 11
    figure.draw_without_rendering()
    titles = [ax.title for ax in figure.axes]
    page = figure.bbox.padded(2)
    for text in [*titles, *figure.texts, *figure.legends]:
        box = text.get_window_extent()
        assert page.contains(box.x0, box.y0), text
        assert page.contains(box.x1, box.y1), text


def test_a_trend_draws_the_summarys_values(make_rows):
    rows = make_rows(1, sizes=(50, 100, 200))
    values = summarize(rows).filter(measure="rmse")["value"]
    lines = [np.asarray(line.get_ydata()) for line in plots.against(rows, "rmse").axes[0].lines]
    assert any(len(y) == 3 and np.allclose(y, values) for y in lines)


def test_a_name_that_is_not_mathematics_is_drawn_as_typed(make_rows):
    figure = plots.density(make_rows(1).with_columns(estimator=pl.lit(r"$\frac$")))
    figure.draw_without_rendering()
    assert any("frac" in text.get_text() for text in figure.findobj(Text))


def test_a_plot_says_what_the_rows_lack(make_rows):
    with pytest.raises(UsageError, match="needs"):
        plots.zip_plot(make_rows().drop("se"))
    with pytest.raises(UsageError, match="Did you mean 'coverage'"):
        plots.heat(make_rows(), "coverge")

import numpy as np
import pytest
from scipy import integrate, stats

from simstudy.core.errors import UsageError
from simstudy.dgps.book import Book, BookFamily


def test_the_books_truth_agrees_with_adaptive_quadrature_of_its_formulas():
    def weighted_effect(w):
        treated = 0.4 * np.cos(np.pi * (w - 0.5)) + 0.2 + 0.2 * (1 / 3 <= w <= 0.5)
        treated += 2 * max(w - 0.75, 0)
        control = np.sin(4 * np.pi * w**2) / 4 + 0.5
        return (treated - control) * (0.1 + 9 * (11 / 30 <= w <= 14 / 30))

    expected = integrate.quad(weighted_effect, 0, 1, points=[1 / 3, 11 / 30, 14 / 30, 0.5, 0.75])[0]
    assert Book().truth()["ate"] == pytest.approx(expected, abs=1e-13)
    assert Book().truth()["ate"] == pytest.approx(0.0831801248, abs=1e-10)


def test_the_efficiency_bound_is_the_books():
    law = Book()
    w, mass = law.quadrature
    q0, q1, g = law.control_mean(w), law.treated_mean(w), law.treatment_chance(w)
    noise0, noise1 = (stats.beta.var(s, s * (1 - q) / q) for q, s in ((q0, 2), (q1, 3)))
    variance = mass @ (noise1 / g + noise0 / (1 - g) + (q1 - q0 - law.truth()["ate"]) ** 2)
    assert variance == pytest.approx(0.2869203, abs=1e-7)


def test_the_familys_value_slope_and_remainder():
    family, law = BookFamily(), Book()
    assert family.truth()["ate"] == pytest.approx(59 / 300, abs=1e-14)
    slope = (BookFamily(1e-5).truth()["ate"] - BookFamily(-1e-5).truth()["ate"]) / 2e-5
    low, high = (w**2.5 / 2.5 - w**3.5 / 3.5 for w in (0.1, 0.9))  # of sqrt(w) w (1 - w)
    assert slope == pytest.approx(10 * (high - low) / 0.8, abs=1e-7)
    w, mass = law.quadrature
    g = family.treatment_chance(w)
    gaps = (law.treated_mean(w) - family.treated_mean(w)) / g
    gaps += (law.control_mean(w) - family.control_mean(w)) / (1 - g)
    assert mass @ ((law.treatment_chance(w) - g) * gaps) == pytest.approx(0.199, abs=0.001)


@pytest.mark.parametrize(
    ("law", "shapes"), [(Book(), (2, 3)), (BookFamily(), (4, 4)), (BookFamily(-0.5), (4, 4))]
)
def test_draws_follow_the_law(law, shapes):
    data = law.sample(20_000, np.random.default_rng(0))
    w, a, y0, y1 = data["W"], data["A"], data.hidden["Y0"], data.hidden["Y1"]
    np.testing.assert_array_equal(data["Y"], np.where(a == 1, y1, y0))
    for y, mean, s in zip((y0, y1), (law.control_mean, law.treated_mean), shapes, strict=True):
        ranks = stats.beta.cdf(y, s, s * (1 - mean(w)) / mean(w))
        assert stats.kstest(ranks, "uniform").pvalue > 1e-3
    points, mass = law.quadrature
    centred = [w - mass @ points, w**2 - mass @ points**2, a - law.propensity(data)]
    effect, truth = y1 - y0, law.truth()
    centred += [a - law.treated_fraction(), y1 - truth["ey1"], y0 - truth["ey0"]]
    centred += [effect[a == 1] - truth["att"], effect[a == 0] - truth["atc"]]
    assert min(stats.ttest_1samp(values, 0).pvalue for values in centred) > 1e-4


def test_the_family_stops_at_its_ends():
    with pytest.raises(UsageError, match="h must be a number from -1 to 1"):
        BookFamily(1.5)

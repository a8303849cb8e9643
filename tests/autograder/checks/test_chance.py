import pytest
from scipy.stats import binom

from snaketd.autograder.checks.binomial_tests import RISK, at_most, too_few, too_many


@pytest.mark.parametrize(
    ("draws", "chance"), [(1000, 0.225), (153, 0.5), (3000, 0.01), (141, 1 / 7)]
)
def test_each_test_rejects_with_less_than_its_risk_and_as_soon_as_it_may(draws, chance):
    low = next(count for count in range(draws) if not too_few(count, draws, chance))
    assert binom.cdf(low - 1, draws, chance) < RISK <= binom.cdf(low, draws, chance)
    assert at_most(low, draws, chance) == pytest.approx(binom.cdf(low, draws, chance))
    high = int(binom.isf(RISK, draws, chance))
    assert too_many(high + 1, draws, chance) and not too_many(high, draws, chance)


def test_fifteen_tests_stay_below_one_in_a_million():
    assert 15 * RISK < 1e-6

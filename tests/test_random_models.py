"""A seeded sample of each family of random models, against its independent reference."""

import pytest
from random_models import FAMILIES, LIMIT, draw, judge


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("family", FAMILIES)
def test_a_random_model_is_within_one_percent_and_draws_no_warning(family, seed):
    outcome = judge(draw(family, seed))
    assert outcome.error <= LIMIT and not outcome.said, outcome


@pytest.mark.parametrize(
    ("family", "seed"),
    [
        pytest.param("linear_networks", 500017, id="a resonance of picovolts"),
        pytest.param("drives", 500127, id="a short window ends a period again"),
        pytest.param("drives", 700093, id="a ripple is much of a slow drive's speed"),
        pytest.param("drives", 2000371, id="only the ripple's peaks overcome the friction"),
        pytest.param("drives", 2001286, id="a joint is stuck while the gain is measured"),
        pytest.param("springs", 900124, id="a pendulum swings from near its top 150 times"),
    ],
)
def test_a_rare_kind_of_model_is_within_one_percent(family, seed):
    assert judge(draw(family, seed)).error <= LIMIT

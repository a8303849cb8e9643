"""Tests that inputs at the limit of floating-point precision are solved or rejected."""

import numpy as np
import pytest

import snaketd


@pytest.mark.parametrize("excess", [2e-16, 1.2e-7])  # one rounding step in float64 and in float32
def test_probability_just_above_one_is_accepted(excess):
    transitions = np.array([[[0, 1 + excess], [0, 1]]])
    world = snaketd.from_arrays(transitions, np.array([3.0, 0]), 0.5, 0)
    assert snaketd.solve(world).start_value == 3


def test_probability_well_above_one_is_rejected():
    with pytest.raises(snaketd.InputError, match=r"1\.001"):
        snaketd.from_arrays(np.array([[[1.001]]]), np.array([3.0]), 0.5)


@pytest.mark.parametrize("is_discounted", [True, False])
@pytest.mark.parametrize("reward_gap", [0.5, 1e-3, 1e-6, -0.5])
@pytest.mark.parametrize("exponent", [3, 6, 9, 12, 14])
@pytest.mark.parametrize("method", [None, "policy-iteration"])
def test_long_horizon_is_solved_or_rejected(method, exponent, reward_gap, is_discounted):
    # With one state and action rewards of 1 and 1 + reward_gap, the value is a geometric series.
    continuation = 1 - 10.0**-exponent
    gamma, stay_probability = (continuation, 1.0) if is_discounted else (1.0, continuation)
    actions = [
        [(stay_probability, 0, reward, False), (1 - stay_probability, 0, reward, True)]
        for reward in (1, 1 + reward_gap)
    ]
    try:
        value = snaketd.solve(snaketd.from_table([actions], gamma), method=method).start_value
    except snaketd.InputError as error:
        assert "rounding" in str(error) and exponent >= 6
    else:
        assert value == pytest.approx(max(1, 1 + reward_gap) / (1 - continuation), rel=1e-8)

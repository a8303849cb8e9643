"""The known mistakes of planners. Each is the textbook's sweep, with one thing wrong."""

from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.autograder.checks.planning_problems import N_STATES, PLAYED, PlanningProblem
from snaketd.worlds.env import build_toy_text_table

MOST_SWEEPS = 80
SETTLED = 1e-3


class WrongSweep(NamedTuple):
    name: str
    advice: str
    gamma: float | None = None
    sweeps: int = MOST_SWEEPS
    weighs_outcomes: bool = True
    counts_moves: tuple[int, ...] = (1, -1)  # the signs of the changes that keep it sweeping
    even_actions: bool = False


ONLY_ONE_WAY = "A value that moves one way counts, but not the other: delta needs abs()."
WRONG_SWEEPS = [
    WrongSweep("missing-gamma", "γ is missing: what comes later is discounted by gamma.", gamma=1),
    WrongSweep(
        "no-bootstrap",
        "Only the first reward counts. Either it stops after one sweep, "
        "or what comes later is left out.",
        gamma=0,
    ),
    WrongSweep("one-sweep", "It stops after one sweep; go on until no value moves.", sweeps=1),
    WrongSweep("delta-without-abs", ONLY_ONE_WAY, counts_moves=(1,)),
    WrongSweep("delta-without-abs", ONLY_ONE_WAY, counts_moves=(-1,)),
    WrongSweep(
        "missing-probabilities",
        "Each outcome counts in full; weight it by its probability.",
        weighs_outcomes=False,
    ),
    WrongSweep("even-actions", "These are the values of choosing evenly.", even_actions=True),
    *(
        WrongSweep("fixed-setting", f"gamma is fixed at {value}; use the one passed in.", value)
        for value in (0.9, 0.95, 0.99)
    ),
]


def wrong_values(
    mistake: WrongSweep,
    problem: PlanningProblem,
    gamma: float,
    policy: FloatArray | None,
    in_place: bool,
) -> FloatArray:
    """For the states in PLAYED. Without a `policy`, each takes its best action."""
    table, values = build_toy_text_table(problem.world), [0.0] * N_STATES
    gamma = gamma if mistake.gamma is None else mistake.gamma
    for _ in range(mistake.sweeps):
        before = values.copy()
        later = values if in_place else before
        for state in PLAYED:
            worth = [
                sum(
                    (chance if mistake.weighs_outcomes else 1) * (reward + gamma * later[to])
                    for chance, to, reward, _ in outcomes
                )
                for outcomes in table[state].values()
            ]
            if mistake.even_actions:
                values[state] = sum(worth) / len(worth)
            else:
                values[state] = max(worth) if policy is None else float(policy[state] @ worth)
        moves = np.subtract(values, before)
        if max((sign * moves).max() for sign in mistake.counts_moves) < SETTLED:
            break
    return np.array(values)[PLAYED]

"""The worlds on which a planner is checked. They are FrozenLake's size, which some code assumes.

Every policy ends, so a planner may keep γ = 1. Rewards are large, so that its own tolerance
cannot pass for a mistake, and an end leads to itself for nothing, so that it may ignore `done`.
"""

import random
from functools import cache
from typing import NamedTuple

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.worlds.spec import Outcome
from snaketd.worlds.table_import import convert_table_to_world
from snaketd.worlds.world import World

N_STATES, N_ACTIONS = 16, 4
ENDS = (5, 15)
PLAYED = [state for state in range(N_STATES) if state not in ENDS]


class PlanningProblem(NamedTuple):
    name: str
    about: str
    gamma: float  # a different one each, so that none can be written into the code
    world: World
    chances: FloatArray  # a policy to evaluate, by [state, action]


@cache
def problems() -> list[PlanningProblem]:
    return [
        _problem("sure moves", "where each move has one outcome", 0.9, (20, 90), slippery=False),
        _problem("slippery", "where moves slip and pay", 0.8, (10, 150), slippery=True),
        _problem("costs", "where moves slip and cost", 0.95, (-120, -15), slippery=True),
    ]


def _problem(
    name: str, about: str, gamma: float, rewards: tuple[int, int], slippery: bool
) -> PlanningProblem:
    draw = random.Random(name).random

    def outcome(chance: float, among: list[int] | tuple[int, ...]) -> Outcome:
        state, (low, high) = among[int(draw() * len(among))], rewards
        return chance, state, round(low + draw() * (high - low), 1), state in ENDS

    def outcomes(state: int) -> list[Outcome]:
        if not slippery:
            return [outcome(1.0, list(range(state + 1, min(state + 5, N_STATES))))]
        ending, usual = (0.1, 0.2, 0.4)[int(draw() * 3)], outcome(0.5, PLAYED)
        # As on FrozenLake, one next state may be listed twice.
        other = outcome(round(0.5 - ending, 1), PLAYED if draw() < 0.7 else [usual[1]])
        return [usual, other, outcome(ending, ENDS)]

    table = {
        state: {action: outcomes(state) for action in range(N_ACTIONS)} if state in PLAYED else {}
        for state in range(N_STATES)
    }
    table[3][2] = table[3][1]  # a tie
    shares = [sorted((0.1, 0.2, 0.0, 0.7), key=lambda _: draw()) for _ in range(N_STATES)]
    return PlanningProblem(
        name, about, gamma, convert_table_to_world(table, gamma, None, name), np.array(shares)
    )

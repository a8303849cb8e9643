"""The fixed transitions. They are few and small enough to follow by hand, and meet every trap."""

import random
from collections.abc import Sequence
from dataclasses import replace

from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.registry import parse_options
from snaketd.errors import InputError
from snaketd.training.configuration import create_settings
from snaketd.worlds.world_file import create_world

N_STATES, N_ACTIONS = 8, 4
# No move is ever made from an end, so a table that starts at 0 keeps the value 0 there.
PLAYED, ENDS = range(6), (6, 7)
# The values differ from each other, from 1 and from a half, so that no mix-up cancels out.
SETTINGS = {"gamma": 0.9, "alpha": 0.4, "epsilon": 0.3, "lambda": 0.7, "n": 3}
# Only its size matters: the agents never play in it.
STAGE = create_world(
    {"kind": "board", "squares": N_STATES - 1, "dice": list(range(1, N_ACTIONS + 1))}, "exercise"
)

Move = tuple[int, int, float]  # state, action, reward
# Its moves, and the state and action at which it is cut, for an agent that is told of cuts.
Story = tuple[Sequence[Move], tuple[int, int] | None]

_WRITTEN: list[Story] = [
    ([(0, 0, 1), (1, 1, 2)], None),
    ([(2, 1, -1), (0, 1, 3), (1, 0, -2), (0, 0, 1), (3, 2, 4)], None),
    # One pair thrice, and one state by two actions.
    ([(0, 0, -1), (0, 0, -1), (1, 1, 2), (0, 2, 1), (0, 0, 5)], None),
    ([(4, 0, 2), (3, 2, -3), (0, 1, 1)], (1, 1)),
    # Every action of a state ties below 0, and then a step looks ahead to it.
    *(([(5, action, -3)], None) for action in range(N_ACTIONS)),
    ([(2, 3, 2), (5, 2, 3)], None),
]


def as_set(method: Method, given: Options) -> Method:
    """The method with the rule that these settings select, if a check can be made with them."""
    algorithm = create_settings(STAGE, method, given).algorithm
    alpha = parse_options(given).get("alpha")
    if alpha and not (alpha.visit_offset or (alpha.is_constant and alpha.start > 0)):
        raise InputError(f"check takes alpha as a number above 0 or as K/n, not {alpha}")
    if algorithm.solve_values_fn:
        raise InputError(f"{method.name} cannot be checked with batch, as it makes no updates")
    return method if algorithm == method.algorithm else replace(method, algorithm=algorithm)


def episode(moves: Sequence[Move], cut: tuple[int, int] | None = None) -> list[Transition]:
    state, action, _ = moves[-1]
    last = cut or (ENDS[(state + action) % len(ENDS)], 0)
    after = [*(move[:2] for move in moves[1:]), last]
    steps = [
        Transition(state, action, float(reward), *then, False, False)
        for (state, action, reward), then in zip(moves, after, strict=True)
    ]
    return [*steps[:-1], steps[-1]._replace(terminated=not cut, truncated=bool(cut))]


def episodes(with_cuts: bool, with_ties: bool = True, scale: float = 1) -> list[list[Transition]]:
    """The written episodes, then a few dozen drawn from a fixed seed.

    Where a rule asks which action is greedy, a tie has many right answers. Without ties, every
    pair first learns a value of its own.
    """
    generator = random.Random(7)

    def pick(size: int) -> int:
        return int(generator.random() * size)  # the one draw that every Python release repeats

    def pair() -> tuple[int, int]:
        return pick(len(PLAYED)), pick(N_ACTIONS)

    def reward() -> float:
        return pick(13) - 6 if with_ties else (pick(1201) - 600) / 100

    drawn: list[Story] = [
        ([(*pair(), reward()) for _ in range(1 + pick(9))], pair() if number % 4 == 3 else None)
        for number in range(30)
    ]
    if with_ties:
        stories = _WRITTEN + drawn
    else:
        pairs = [(state, action) for state in PLAYED for action in range(N_ACTIONS)]
        apart: list[Story] = [([(*each, reward())], None) for each in pairs]
        stories = apart + _WRITTEN[:4] + drawn + _repeating([reward() for _ in range(48)])
    return [
        episode([(*move[:2], move[2] * scale) for move in moves], cut if with_cuts else None)
        for moves, cut in stories
    ]


def _repeating(rewards: list[float]) -> list[Story]:
    """Episodes that keep to a pair which pays well, so that runs of greedy actions are sure."""
    stories: list[Story] = []
    for number in range(len(rewards) // 4):
        first, *later = rewards[4 * number : 4 * number + 4]
        state, action = PLAYED[number % 3], number % 3
        moves = [(PLAYED[-1], number % N_ACTIONS, first)]
        stories.append(([*moves, *((state, action, 6 + abs(each)) for each in later)], None))
    return stories

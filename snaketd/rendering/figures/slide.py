"""The content of a slide, independent of how it is drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from snaketd.array_types import BoolArray, FloatArray
from snaketd.worlds.world import World

GIF_SUFFIX = ".gif"


@dataclass(frozen=True, eq=False)
class MapData:
    """One map on a slide: a world, with optional state values and an optional policy."""

    world: World
    title: str = ""
    values: FloatArray | None = None  # NaN for a state that was never visited
    policy_mask: BoolArray | None = None  # [state, action], ties included
    optimal_mask: BoolArray | None = None  # [state, action], to mark suboptimal actions
    is_exact: bool = False  # `values` are exact, not estimates

    @property
    def is_world_only(self) -> bool:
        """Whether the map has neither values nor a policy."""
        return self.values is None and self.policy_mask is None

    @cached_property
    def available_policy_mask(self) -> BoolArray:
        """`policy_mask`, keeping only available actions in states where the agent acts.

        It is all False if `policy_mask` is None.
        """
        available_mask = self.world.action_mask & self.world.decision_state_mask[:, None]
        return available_mask & (False if self.policy_mask is None else self.policy_mask)

    @cached_property
    def suboptimal_mask(self) -> BoolArray:
        """The [state, action] mask of the policy's actions to mark as suboptimal.

        Nothing is marked if `optimal_mask` is None, or in a state where the lowest-numbered of the
        policy's tied actions is optimal.
        """
        if self.optimal_mask is None:
            return np.zeros_like(self.available_policy_mask)
        first_actions = self.available_policy_mask.argmax(axis=1, keepdims=True)
        is_first_optimal = np.take_along_axis(self.optimal_mask, first_actions, 1)
        return np.asarray(self.available_policy_mask & ~self.optimal_mask & ~is_first_optimal)


class Slide(NamedTuple):
    """A title and a caption above a grid of maps."""

    title: str
    caption: str
    maps: Sequence[MapData]


def is_gif(path: Path) -> bool:
    """Return whether `path` ends in ".gif", in any letter case."""
    return path.suffix.lower() == GIF_SUFFIX

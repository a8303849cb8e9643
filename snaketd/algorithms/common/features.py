"""Binary features of the states, for function approximation."""

import numpy as np

from snaketd.array_types import IntArray
from snaketd.worlds.world import World


def create_one_hot_features(world: World) -> IntArray:
    """Return the one active feature of each state, as a column."""
    return np.arange(world.n_states)[:, None]


def create_tile_features(world: World) -> IntArray:
    """Return the index of each state's tile in each tiling (section 9.5.4), by [state, tiling]."""
    tilings = world.spec.build_tilings()
    tile_ids = np.column_stack(tilings) * len(tilings) + np.arange(len(tilings))
    indices: IntArray = np.unique(tile_ids, return_inverse=True)[1]
    return indices.reshape(tile_ids.shape)

"""Shuffled names for the states and actions of a race, the same for a seed in every release."""

import tomllib
from functools import cached_property
from string import ascii_uppercase

from snaketd.algorithms.common.rng import hash_uniform
from snaketd.files import read_asset
from snaketd.worlds.world import World

# Far above the episode indices, which are the streams of the transitions.
KEY_STREAM, STATE_STREAM, WORD_STREAM = 2**62, 2**62 + 1, 2**62 + 2


class LabelShuffle:
    """A seeded relabeling of a world's states and actions, which hides its structure in a race.

    The player presses a key, identified by its index, to take the action `key_actions[key]`. If
    `seed` is None, key i takes action i and the world's own names are used.
    """

    def __init__(self, world: World, seed: int | None) -> None:
        self._world, self._seed = world, seed

    def _create_permutation(self, size: int, stream: int) -> list[int]:
        if (seed := self._seed) is None:
            return list(range(size))
        return sorted(range(size), key=lambda item: hash_uniform(seed, stream, item))

    @cached_property
    def key_actions(self) -> list[int]:
        """The action index for each key index."""
        return self._create_permutation(self._world.n_actions, KEY_STREAM)

    @cached_property
    def key_names(self) -> tuple[str, ...]:
        """The name of each key. Shuffled keys are A, B, C..., or numbers if there are over 26."""
        if self._seed is None:
            return self._world.action_names
        key_count = self._world.n_actions
        if key_count <= len(ascii_uppercase):
            return tuple(ascii_uppercase[:key_count])
        return tuple(map(str, range(1, key_count + 1)))

    @cached_property
    def state_names(self) -> tuple[str, ...]:
        """The name of each state.

        Shuffled names are words of up to five letters, with a numeric suffix once the words run
        out.
        """
        if self._seed is None:
            return self._world.state_names
        vocabulary = tomllib.loads(read_asset("state_names.toml"))["words"].split()
        word_order = self._create_permutation(len(vocabulary), WORD_STREAM)
        words = [vocabulary[index] for index in word_order]
        state_order = self._create_permutation(self._world.n_states, STATE_STREAM)
        name_indices = (divmod(position, len(words)) for position in state_order)
        return tuple(
            f"{words[word_index]}{cycle + 1 if cycle else ''}" for cycle, word_index in name_indices
        )

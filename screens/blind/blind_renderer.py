"""Action choices for a player who cannot see the transition model."""

from functools import cached_property

from snaketd.games.race import Race
from snaketd.games.race_config import NAMES_LEVEL
from snaketd.rendering.terminal.world_renderer import ActionChoice, PlayKeyLabels, get_renderer
from snaketd.rendering.terminal.worlds.default_renderer import DefaultRenderer
from snaketd.screens.blind.transition_table import format_action_list_outcomes

ANONYMOUS_KEY_LABELS = PlayKeyLabels(
    "Press", "Press the selected key", "Key", "Select another key", shortcut_help="Press that key"
)


class BlindRenderer(DefaultRenderer):
    """A replacement for the world's renderer that reveals only observed transitions.

    Each choice's `action` is the index of a key, which the race maps to an action. Its outcomes are
    those that the player has observed for that key in the current state.
    """

    def __init__(self, race: Race) -> None:
        super().__init__(race.config.world)
        self._race, self._world_renderer = race, get_renderer(self.world)
        self.hides_action_names = race.config.level == NAMES_LEVEL
        labels = (
            ANONYMOUS_KEY_LABELS if self.hides_action_names else self._world_renderer.key_labels
        )
        self.key_labels = labels._replace(  # type: ignore[misc]
            choices_heading="Observed in this state", select_help="Select another action"
        )
        self.has_action_selection = (  # type: ignore[misc]
            self.hides_action_names or self._world_renderer.has_action_selection
        )

    @cached_property
    def action_names(self) -> tuple[str, ...]:
        """The world's action names, or the digit keys if the race hides the names."""
        numbers = tuple(str(key + 1) for key in range(self.world.n_actions))
        return numbers if self.hides_action_names else self.world.action_names

    def get_available_actions(self, state: int) -> list[int]:
        return self._race.available_keys

    def get_keys_and_label(self, action: int, choice_index: int) -> tuple[tuple[str, ...], str]:
        if not self.hides_action_names:
            return self._world_renderer.get_keys_and_label(action, choice_index)
        return (self.action_names[action],), f" {self.action_names[action]} "

    def get_action_choices(self, state: int) -> list[ActionChoice]:
        return [
            ActionChoice(
                key,
                *self.get_keys_and_label(key, index),
                format_action_list_outcomes(self._race, state, key),
            )
            for index, key in enumerate(self._race.available_keys)
        ]

"""The interface between the world editor and the editing tools of each world type.

The editor handles the cursor, undo and saving, and delegates everything else to `EditTools`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from snaketd.array_types import IntArray
from snaketd.errors import InputError
from snaketd.rendering.terminal.canvas import Span
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.validation import MAX_ABS_REWARD, parse_float
from snaketd.worlds.world import World
from snaketd.worlds.world_file import apply_overrides


class EditTool(NamedTuple):
    """An editing command and its key binding."""

    name: str
    keys: str  # comma-separated, as in a Textual binding
    label: str = ""  # shown in the footer
    help_text: str = ""  # shown on the help screen
    key_display: str | None = None  # defaults to the first of `keys`


class FormField(NamedTuple):
    """One input of a form, with its initial `text`."""

    name: str
    text: str
    help_text: str = ""
    choices: tuple[str, ...] = ()  # empty for free text


class EditTools(ABC):
    """The editing commands for one world type. Each editor has its own instance.

    An instance can hold a pending edit: the first half of an edit that takes two steps, such as
    placing both ends of a ladder. An edited world may not be playable; the caller must validate it.
    """

    tools: ClassVar[tuple[EditTool, ...]]
    # Numeric world file keys that `get_custom_fields` handles, instead of the generic fields.
    custom_numeric_keys: ClassVar[tuple[str, ...]] = ()

    def find_editable_state(self, state: int) -> int:
        """Return the editable state nearest to `state`."""
        return state

    @abstractmethod
    def apply_tool(self, tool_name: str, world: World, state: int) -> World | None:
        """Apply the tool `tool_name` at `state`, and return the edited copy of `world`.

        Returns None if the tool only recorded the first step of a two-step edit. Raises
        `InputError` if the edit is invalid.
        """

    def get_tool_form(self, tool_name: str, world: World, state: int) -> list[FormField]:
        """Return the fields that the user must fill in before the tool is applied.

        If there are any, the editor calls `apply_tool_form` instead of `apply_tool`.
        """
        return []

    def apply_tool_form(
        self, tool_name: str, world: World, state: int, field_texts: Mapping[str, str]
    ) -> World:
        """Return the edited copy of `world`, given the text of each field from `get_tool_form`.

        Raises `InputError` if a field or the edit is invalid.
        """
        raise NotImplementedError

    def cancel_pending_edit(self) -> bool:
        """Discard an unfinished two-step edit, and return whether there was one."""
        return False

    @abstractmethod
    def draw(
        self, world_map: WorldMap, policy: IntArray | None, route_states: Sequence[int] = ()
    ) -> None:
        """Draw the world, any unfinished two-step edit and the optimal `policy`.

        `policy` holds one action per state, or is None until the world is solved. `route_states`
        are the states on its most probable route from the start.
        """

    @abstractmethod
    def format_instructions(self, world: World, state: int) -> list[list[Span]]:
        """Return lines that describe the edits available at `state`."""

    def format_policy_legend(self, world: World, policy: IntArray) -> list[list[Span]]:
        """Return lines that explain how `draw` shows `policy`."""
        return []

    def get_option_fields(self, world: World) -> list[FormField]:
        """Return the fields of the form that edits the world's name and parameters.

        They are the name, each numeric world file key, and the fields of `get_custom_fields`.
        """
        numeric_fields = [
            FormField(key, repr(value).removesuffix(".0"), world.spec.key_comments.get(key, ""))
            for key, value in self._get_numeric_options(world).items()
        ]
        return [FormField("name", world.name), *numeric_fields, *self.get_custom_fields(world)]

    def apply_options(self, world: World, field_texts: Mapping[str, str]) -> World:
        """Return `world` updated from the fields of `get_option_fields`.

        Raises `InputError` if a value is invalid.
        """
        numeric_values = {
            key: parse_float(key, field_texts[key], -MAX_ABS_REWARD, MAX_ABS_REWARD)
            for key in self._get_numeric_options(world)
        }
        custom_values = self.parse_custom_fields(world, field_texts)
        overrides = {"name": field_texts["name"], **numeric_values, **custom_values}
        return apply_overrides(world, overrides)

    def get_custom_fields(self, world: World) -> list[FormField]:
        """Return the option fields that are not plain numbers in the world file."""
        return []

    def parse_custom_fields(self, world: World, field_texts: Mapping[str, str]) -> dict[str, Any]:
        """Convert the fields of `get_custom_fields` to world file keys and values."""
        return {}

    def _get_numeric_options(self, world: World) -> dict[str, float]:
        return {
            key: value
            for key, value in world.to_dict().items()
            if isinstance(value, int | float) and key not in self.custom_numeric_keys
        }


def create_edit_tools(world: World) -> EditTools:
    """Return new tools for `world`, or raise `InputError` if its type has none."""
    edit_tools = get_renderer(world).create_edit_tools()
    if edit_tools is None:
        raise InputError(
            f"{world.name} is a {world.spec.world_type} world, which has no editing tools; "
            "`snaketd new` writes it to a file that you can edit"
        )
    return edit_tools

"""Dialogs that ask for a world, a method, a saved run, settings or an output path."""

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import Options, format_option_value
from snaketd.algorithms.registry import METHODS, OPTIONS, get_method_help
from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.autograder.loader.code_cells import read_cells
from snaketd.errors import InputError
from snaketd.files import expand_home, format_modified_time, get_data_directory, list_newest_files
from snaketd.formatting import format_count
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.screens.base.command_palette import Choice
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.screens.dialogs.picker import open_picker
from snaketd.training.checkpoint import SavedRun, list_runs, load_run
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES, load_named_world, load_world
from snaketd.worlds.world import World


def prompt_for_value[Result](
    screen: BaseScreen,
    title: str,
    field: FormField,
    parse: Callable[[str], Result | None],
    on_result: Callable[[Result], object] = lambda _: None,
) -> None:
    """Open a form with a single field. See `open_form` for `parse` and `on_result`."""
    open_form(screen, title, [field], lambda texts: parse(texts[field.name]), on_result)


def prompt_for_world(
    screen: BaseScreen, current_world: World, on_result: Callable[[World], object]
) -> None:
    """Ask the user for a world, compute its optimal solution, and pass the world to `on_result`.

    The choices are the built-in worlds, the editor's autosaves, and a typed source such as a path.
    """
    solve_and_submit = partial(screen.ensure_solved, on_solved=on_result)

    def select_world(source: str) -> None:
        solve_and_submit(load_world(source))

    source_field = FormField("world", "", "A .toml file, snake:SEED for a random board, or gym:ID.")
    choices = [
        Choice(name, load_named_world(name).description, partial(select_world, name))
        for name in BUILTIN_WORLD_NAMES
    ]
    prompt_for_source = partial(
        prompt_for_value, screen, "Another world", source_field, load_world, solve_and_submit
    )
    choices.append(Choice("other…", source_field.description, prompt_for_source))
    choices += [
        Choice(
            "edited",
            f"Your edit of {format_modified_time(path)}.",
            partial(select_world, str(path)),
        )
        for path in list_newest_files(get_data_directory("worlds"), ".toml")
    ]
    open_picker(screen, "World", choices, current_world.name)


def prompt_for_method(
    screen: BaseScreen,
    title: str,
    current_name: str,
    on_result: Callable[[Method], object],
    leading_choices: Iterable[Choice] = (),
) -> None:
    """Ask for a built-in method or an agent file, and pass the method to `on_result`.

    `leading_choices` are listed before the methods.
    """

    def parse_agent_path(text: str) -> Path:
        path = expand_home(text)
        read_cells(path)  # fail while the form is open, so that a typo can be corrected
        return path

    def load_agent(path: Path) -> None:
        screen.snake_app.show_notification(f"Loading {path}…")
        screen.run_in_background(partial(load_agent_method, path), select_method, "loading")

    def select_method(method: Method) -> None:
        screen.snake_app.dismiss_notifications()
        on_result(method)

    description = "A .py file or a notebook. Start one with: snaketd new agent agent.py"
    prompt_for_agent_file = partial(
        prompt_for_value,
        screen,
        "Your agent",
        FormField("file", "agent.py", description),
        parse_agent_path,
        load_agent,
    )
    builtin_choices = [
        Choice(name, get_method_help(method).summary, partial(on_result, method))
        for name, method in METHODS.items()
    ]
    user_agent_choice = Choice("your own…", "An agent in a Python file.", prompt_for_agent_file)
    open_picker(
        screen, title, [*leading_choices, *builtin_choices, user_agent_choice], current_name
    )


def prompt_for_run(screen: BaseScreen, on_result: Callable[[SavedRun], object]) -> None:
    """Ask for a saved run, listed or by path, and pass it to `on_result`."""

    def read_run(path: str | Path) -> SavedRun:
        return load_run(expand_home(path), is_monitored=True)

    def select_run(path: Path) -> None:
        on_result(read_run(path))

    listings, load_errors = list_runs()
    choices = []
    for listing in listings:
        name = format_modified_time(listing.path) if listing.is_autosave else listing.path.stem
        episode_text = format_count(listing.episode_count, "episode")
        description = f"{listing.method} on {listing.world}, {episode_text}"
        choices.append(Choice(name, description, partial(select_run, listing.path)))
    path_field = FormField("file", "", "A run saved by snaketd train --save.")
    prompt_for_file = partial(
        prompt_for_value, screen, "Saved run", path_field, read_run, on_result
    )
    choices.append(Choice("other…", path_field.description, prompt_for_file))
    open_picker(screen, "Saved runs", choices)
    if load_errors:
        screen.snake_app.show_notification(InputError(f"skipped {load_errors[0]}"))


def create_option_fields(names: Iterable[str], values: Options) -> list[FormField]:
    """Create a form field for each option in `names`, prefilled from `values`.

    An empty field means the option's default.
    """
    return [
        FormField(
            name,
            format_option_value(values.get(name, "")),
            f"{OPTIONS[name].help}. Empty means the default.",
            (*OPTIONS[name].choices, "") if OPTIONS[name].choices else (),
        )
        for name in names
    ]


def prompt_for_save_path(
    screen: BaseScreen,
    title: str,
    field: FormField,
    save: Callable[[Path], object],
    resolve_path: Callable[[str], Path] = Path,
) -> None:
    """Ask for a file name, and call `save` with the path that `resolve_path` gives for it.

    An existing file is overwritten only if the user submits its name a second time.
    """
    warned_paths: set[Path] = set()

    def submit_name(name: str) -> None:
        if not name:
            raise InputError(f"{field.name} must not be empty")
        path = expand_home(resolve_path(name))
        if os.path.lexists(path) and path not in warned_paths:
            warned_paths.add(path)
            raise InputError(f"{path.name} exists already. Press enter again to replace it.")
        save(path)

    prompt_for_value(screen, title, field, submit_name)

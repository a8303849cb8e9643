"""The entries of the Home menu: the screens to open, and unfinished work to resume."""

from pathlib import Path
from typing import NamedTuple

from snaketd.formatting import format_count
lazy from snaketd.algorithms.registry import METHODS
lazy from snaketd.course.lessons.progress import find_next_lesson
lazy from snaketd.games.game_file import load_saved_games
lazy from snaketd.games.race_file import load_saved_races
lazy from snaketd.training.checkpoint import list_runs


class MenuItem(NamedTuple):
    """One menu entry. `action` names an action of `HomeScreen`."""

    shortcut_key: str
    name: str
    description: str
    action: str
    detail: str = ""  # a second line of up to 38 columns, shown if there is space
    path: Path | None = None  # the saved file that a "Continue" item resumes


class MenuGroup(NamedTuple):
    """A titled group of menu entries."""

    title: str
    items: list[MenuItem]
    is_always_expanded: bool = False  # whether each item has its own row in the compact layout too


# The first item of the first group is selected at startup.
COURSE_ITEMS = [
    MenuItem("n", "Learn", "the next lesson", "open_next_lesson", "Five minutes, by playing."),
    MenuItem("s", "Lessons", "open any of them", "open_lessons", "From returns to SARSA(λ)."),
    MenuItem("a", "Drills", "be the agent", "open_drills", "Work out each update yourself."),
]
PLAY_ITEMS = [
    MenuItem("p", "Play", "by hand, with a coach", "open_play", "Every move is graded exactly."),
    MenuItem("b", "Blind", "a model-free race", "open_blind_race", "You get what an agent gets."),
    MenuItem(
        "d", "Duel", "an agent, on equal luck", "open_duel", "Was it skill, or was it the dice?"
    ),
    MenuItem(
        "t", "Teach", "an agent by example", "open_teach", "Three agents learn from your moves."
    ),
]
AGENT_ITEMS = [
    MenuItem("w", "Watch", "an agent learn", "open_watch", "Step by step, or at full speed."),
    MenuItem(
        "v", "Versus", "SARSA and Q on the cliff", "open_comparison", "Safe path or short path?"
    ),
    MenuItem("l", "Lab", "a thousand seeds at once", "open_lab", "Which method is really better?"),
]
SAVED_DATA_ITEMS = [
    MenuItem("h", "History", "your games, reviewed", "open_history", "See where the points went."),
    MenuItem(
        "r", "Runs", "open a saved agent", "open_saved_run", "It trains on from where it stopped."
    ),
    MenuItem("e", "Edit", "this world", "open_editor", "The best policy follows each change."),
]
MENU_GROUPS = [
    MenuGroup("Take the course", COURSE_ITEMS),
    MenuGroup("Play it yourself", PLAY_ITEMS),
    MenuGroup("See a machine learn it", AGENT_ITEMS),
    MenuGroup("Your games, agents and worlds", SAVED_DATA_ITEMS),
]
MENU_ITEMS = [item for group in MENU_GROUPS for item in group.items]


def load_menu_groups() -> list[MenuGroup]:
    """Return `MENU_GROUPS` with the next lesson's title in the Learn item. Reads from disk."""
    lesson = find_next_lesson()
    learn_item = COURSE_ITEMS[0]._replace(
        description=lesson.title if lesson else "all lessons finished"
    )
    return [MENU_GROUPS[0]._replace(items=[learn_item, *COURSE_ITEMS[1:]]), *MENU_GROUPS[1:]]


def load_resume_items(active_run_description: str) -> list[MenuItem]:
    """Return "Continue" items for the last run, and for the last game and race if unfinished.

    `active_run_description` describes the current Watch session. If it is empty, the newest
    autosave is offered instead. Reads from disk.
    """
    run_item = MenuItem(
        "c", "Continue", active_run_description, "continue_run", "The last run in Watch."
    )
    menu_items = [run_item] if active_run_description else []
    if not active_run_description and (run := next(iter(list_runs(("autosaves",))[0]), None)):
        title = METHODS[run.method].title if run.method in METHODS else run.method
        menu_items.append(run_item._replace(description=f"{title} on {run.world}", path=run.path))
    for path, game in load_saved_games(1)[0]:
        if not game.is_finished:
            description = f"{game.world.name} after {format_count(len(game.moves), 'move')}"
            menu_items.append(
                MenuItem("g", "Continue", description, "continue_game", "Your game.", path)
            )
    for path, race in load_saved_races(1)[0]:
        if not race.is_finished:
            description = f"{race.config.world_family}, episode {len(race.player.episodes)}"
            menu_items.append(
                MenuItem("u", "Continue", description, "continue_race", "Your race.", path)
            )
    return menu_items

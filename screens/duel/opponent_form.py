"""The form that selects a duel's opponent, game count and seed."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual.screen import Screen

from snaketd.algorithms.common.method import CONTROL
from snaketd.algorithms.config.options import parse_seed
from snaketd.algorithms.config.settings import Settings
from snaketd.algorithms.registry import get_method_names
from snaketd.games import opponents
from snaketd.games.game import Game, Opponent
from snaketd.screens.base.base_app import get_running_app
from snaketd.screens.dialogs.form import FormField, open_form
from snaketd.training.configuration import create_settings
from snaketd.worlds.world import World

NOVICE_OPPONENT = "novice"
TRAINED_OPPONENT = "trained agent"
OPTIMAL_OPPONENT = "the optimum"
RANDOM_OPPONENT = "random"
WATCHED_OPPONENT = "the agent in Watch"
OPPONENT_FIELD_DESCRIPTION = (
    "A novice trains until it beats random play; a trained agent gets a full run."
)
METHOD_FIELD_DESCRIPTION = "The method that trains a novice or a trained agent."

# Creates an opponent. It may have to train one, so it is called in a background thread.
OpponentFactory = Callable[[opponents.ProgressCallback], Opponent]


def prompt_for_opponent(
    screen: Screen[Any],
    world: World,
    on_result: Callable[[Game, OpponentFactory], object],
    settings: Settings | None = None,
    episode_count: int | None = None,
    default_opponent: str = "",
) -> None:
    """Open the opponent form, and pass the new game and opponent factory to `on_result`.

    `settings` and `episode_count` describe an agent that the user has already configured.
    `default_opponent` is the preselected entry.
    """
    app = get_running_app()
    session = app.session if app.session and app.session.can_duel_on(world) else None
    opponent_names = [
        NOVICE_OPPONENT,
        TRAINED_OPPONENT,
        OPTIMAL_OPPONENT,
        RANDOM_OPPONENT,
        *[WATCHED_OPPONENT] * bool(session),
    ]
    method_names = list(
        dict.fromkeys([*([settings.method.name] if settings else []), *get_method_names(CONTROL)])
    )

    def parse_fields(field_values: dict[str, str]) -> tuple[Game, OpponentFactory]:
        seed = parse_seed(field_values["seed"])
        opponent_name = field_values["opponent"]
        method_name = field_values["method"]
        opponent_settings = (
            settings
            if settings and method_name == method_names[0]
            else create_settings(world, method_name)
        )
        factories: dict[str, OpponentFactory] = {
            NOVICE_OPPONENT: partial(
                opponents.train_novice_opponent, world, opponent_settings, seed
            ),
            TRAINED_OPPONENT: partial(
                opponents.train_opponent, world, opponent_settings, seed, episode_count
            ),
            OPTIMAL_OPPONENT: lambda _: opponents.create_optimal_opponent(world),
            RANDOM_OPPONENT: lambda _: opponents.create_random_opponent(),
            **({WATCHED_OPPONENT: lambda _: session.create_opponent()} if session else {}),
        }
        placeholder = Opponent(opponent_name, None, int(field_values["games"]))
        return Game(world, seed, opponent=placeholder), factories[opponent_name]

    fields = [
        FormField(
            "opponent",
            default_opponent or (TRAINED_OPPONENT if settings else NOVICE_OPPONENT),
            OPPONENT_FIELD_DESCRIPTION,
            opponent_names,
        ),
        FormField("method", method_names[0], METHOD_FIELD_DESCRIPTION, method_names),
        FormField("games", "1", "One game, or a match.", ("1", "3", "5", "7")),
        FormField("seed", str(app.allocate_seed()), "The same seed gives the same luck."),
    ]
    open_form(
        screen, f"Duel on {world.name}", fields, parse_fields, lambda result: on_result(*result)
    )

"""The learned policy with which a person's play is compared."""

from collections.abc import Callable
from functools import lru_cache, partial

from snaketd.games.game import Opponent
from snaketd.screens.base.base_screen import BaseScreen
from snaketd.worlds.world import World
lazy from snaketd.games.opponents import train_opponent
lazy from snaketd.training.configuration import create_settings


def request_learned_policy(
    screen: BaseScreen, world: World, on_result: Callable[[Opponent], object]
) -> None:
    """Obtain a learned policy for `world` in the background, and pass it to `on_result`.

    The policy is that of the Watch session's agent if it has trained on `world`. Otherwise a
    Q-learning agent is trained, and its policy is cached.
    """
    session = screen.snake_app.session
    if (
        session
        and session.can_duel_on(world)
        and any(snapshot.episode_count for snapshot in session.snapshots[:1])
    ):
        screen.run_in_background(session.create_opponent, on_result, "learning")
    else:
        screen.run_in_background(partial(_train_default_policy, world), on_result, "learning")


@lru_cache(maxsize=8)
def _train_default_policy(world: World) -> Opponent:
    return train_opponent(world, create_settings(world, "q-learning"), seed=0)

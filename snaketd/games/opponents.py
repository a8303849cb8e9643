"""Opponents for a duel: random, optimal, or an agent that is trained on demand."""

from collections.abc import Callable

from snaketd.algorithms.common.method import CONTROL
from snaketd.algorithms.config.settings import Settings
from snaketd.errors import InputError
from snaketd.formatting import format_count
from snaketd.games.game import Opponent
from snaketd.solvers.optimal import compute_random_policy_value, solve_optimal
from snaketd.training.evaluation import evaluate_deterministic_policy
from snaketd.training.jit.compile_policy import CompilePolicy
from snaketd.training.run import run_episodes
from snaketd.training.trainer import Trainer, create_trainer
from snaketd.worlds.world import World

NOVICE_EPISODE_COUNTS = [10 * 2**doubling for doubling in range(10)]
# Called between training chunks with the fraction done, or None if unknown. May raise to cancel.
ProgressCallback = Callable[[Trainer, float | None], None]


def _ignore_progress(trainer: Trainer, progress: float | None) -> None:
    pass


def check_can_duel(settings: Settings) -> None:
    """Raise InputError unless `settings` is for a control method."""
    if settings.method.category != CONTROL:
        raise InputError(
            f"{settings.method.name} learns no policy to duel; choose a control method"
        )


def create_random_opponent() -> Opponent:
    return Opponent("Random play", None)


def create_optimal_opponent(world: World) -> Opponent:
    return Opponent("The optimum", solve_optimal(world, world.gamma).policy.tolist())


def train_novice_opponent(
    world: World, settings: Settings, seed: int, on_progress: ProgressCallback = _ignore_progress
) -> Opponent:
    """Train an agent until it first beats random play, and return it as a greedy opponent.

    The greedy policy's exact start value is compared with the random policy's after each total in
    `NOVICE_EPISODE_COUNTS`. Training stops at the last total regardless, or at the first if `world`
    has a single action.
    """
    trainer = create_trainer(world, settings, seed)
    baseline_value = compute_random_policy_value(world, world.gamma)
    compile_policy = CompilePolicy([trainer], background=True)
    for episode_count in NOVICE_EPISODE_COUNTS:
        for _ in trainer.train_in_chunks(episode_count):
            # The total training length is unknown, so there is no progress to report.
            compile_policy.compile_if_faster(0.0)
            on_progress(trainer, None)
        if world.n_actions == 1:
            break
        greedy_policy = trainer.get_greedy_policies()[0]
        if evaluate_deterministic_policy(world, greedy_policy, world.gamma).value > baseline_value:
            break
    return create_greedy_opponent(trainer, "Novice ")


def train_opponent(
    world: World,
    settings: Settings,
    seed: int,
    episode_count: int | None = None,
    on_progress: ProgressCallback = _ignore_progress,
) -> Opponent:
    """Train an opponent for `episode_count` episodes, or for the default budget if None."""
    trainer = create_trainer(world, settings, seed)
    for progress in run_episodes(trainer, episode_count, background=True):
        on_progress(trainer, progress)
    return create_greedy_opponent(trainer)


def create_greedy_opponent(trainer: Trainer, prefix: str = "") -> Opponent:
    """Create an opponent with the greedy policy of `trainer`. `prefix` starts its name."""
    episodes_text = format_count(trainer.episode_count, "episode")
    name = f"{prefix}{trainer.settings.method.title}, {episodes_text}"
    return Opponent(name, trainer.get_greedy_policies()[0].tolist())

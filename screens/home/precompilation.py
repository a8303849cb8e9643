"""The trainers to precompile at startup. Slow to import, so loaded in a background thread."""

from collections.abc import Iterator

from snaketd.experiments.experiment import DEFAULT_METHODS, create_default_experiment
from snaketd.experiments.runner import ExperimentRunner
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import Trainer
from snaketd.worlds.catalog import load_named_world
from snaketd.worlds.world import World

PRECOMPILED_WORLD_NAMES = "snake", "cliff"


def iter_startup_trainers(current_world: World) -> Iterator[Trainer]:
    """Yield the trainers that the Watch, Lab, Duel and Review screens use by default.

    They cover `current_world`, then `PRECOMPILED_WORLD_NAMES`, whose compiled loops most other
    worlds share.
    """
    for world in (current_world, *map(load_named_world, PRECOMPILED_WORLD_NAMES)):
        yield from ExperimentRunner(create_default_experiment(world)).iter_trainers()
        for method in DEFAULT_METHODS:
            settings = create_settings(world, method)
            for is_monitored in (True, False):
                yield Trainer(world, settings, bucket_count=0, is_monitored=is_monitored)

"""The speed of each method's compiled loop (α 0.1, ε 0.1), in million steps per CPU second."""

import tempfile

import snaketd
from benchmarks.common import measure_step_rate, print_header, print_row, write_large_world
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.registry import get_method_names
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.trainer import Trainer

VARIANTS = [("q-learning", {"temperature": 1}), ("gradient-sarsa", {"features": "network"})]


def measure_method_rate(world, method, options):
    base_options = {"alpha": 0.1} | ({} if "temperature" in options else {"epsilon": 0.1})
    supported_options = filter_supported_options(method, base_options | options)
    trainer = Trainer(world, create_settings(world, method, supported_options))
    trainer.compile()

    def run_workload():
        initial_step_count = trainer.step_count
        while trainer.step_count < initial_step_count + 2_000_000:
            trainer.advance(1_000_000)
        return trainer.step_count - initial_step_count

    return measure_step_rate(run_workload)


def run_benchmarks(_):
    with tempfile.TemporaryDirectory() as directory:
        worlds = [
            snaketd.load_world(name) for name in ("snake", "cliff", write_large_world(directory))
        ]
    print_header("", "snake", "cliff", "10,000 states")
    default_configs = [(name, {}) for name in get_method_names(CONTROL, PREDICTION)]
    for method, options in default_configs + VARIANTS:
        name = " ".join([method, *(f"--{key} {value}" for key, value in options.items())])
        print_row(
            name, *(f"{measure_method_rate(world, method, options) / 1e6:.3g}" for world in worlds)
        )

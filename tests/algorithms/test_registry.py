"""Adding a method takes one module. This one adds Q-learning with a penalty for repeats."""

import ast
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import snaketd
from snaketd.algorithms import registry
from snaketd.algorithms.common.agent import Transition
from snaketd.algorithms.common.jit import jitable
from snaketd.algorithms.common.memory import create_count_array, is_in_range
from snaketd.algorithms.common.method import (
    OPTIMAL_VALUES,
    Algorithm,
    MethodDefaults,
    create_control_method,
)
from snaketd.algorithms.config.defaults import get_q_learning_defaults
from snaketd.algorithms.config.options import Option, create_float_parser
from snaketd.algorithms.registry import load_method_help
from snaketd.algorithms.td import update_q_learning
from snaketd.errors import InputError
from snaketd.training import checkpoint
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import Trainer
from tests.helpers import ROOT, create_trainer


class RepeatPenaltyMemory(NamedTuple):
    last_action: np.ndarray  # plus 1, or 0 at the start of an episode
    penalty: float

    @staticmethod
    def create(context):
        return RepeatPenaltyMemory(create_count_array(1), context.settings.get_value("penalty"))

    def is_valid(self, context):
        return is_in_range(self.last_action, context.column_count + 1)

    def reset_episode(self):
        self.last_action[0] = 0


@jitable
def update_repeat_penalty_q(agent, memory, transition):
    state, action, reward, next_state, next_action, terminated, truncated = transition
    reward -= memory.penalty * (memory.last_action[0] == action + 1)
    penalized = Transition(state, action, reward, next_state, next_action, terminated, truncated)
    update_q_learning(agent, None, penalized)
    memory.last_action[0] = 0 if terminated or truncated else action + 1


PENALTY_OPTION = Option(
    "penalty",
    "what repeating an action costs",
    create_float_parser(0, 9),
    "penalty",
    0.25,
    is_adjustable=True,
)
DEFAULTS = MethodDefaults(get_q_learning_defaults, million_steps=1)
REPEAT_PENALTY_METHOD = create_control_method(
    "penalty-q",
    "Penalty Q",
    Algorithm(update_repeat_penalty_q, RepeatPenaltyMemory),
    OPTIMAL_VALUES,
    DEFAULTS,
    options=(PENALTY_OPTION,),
)


@pytest.fixture
def registered_method():
    registry.register_method(REPEAT_PENALTY_METHOD)
    yield
    del registry.METHODS["penalty-q"], registry.OPTIONS["penalty"]


def test_method_option_reaches_update_function(registered_method):
    for overrides, penalty in (({}, 0.25), ({"penalty": 2}, 2)):
        agent = snaketd.make_agent("cliff", "penalty-q", alpha=1, **overrides)
        agent.update(0, 1, -1, 1, False)
        agent.update(1, 1, -1, 2, False)
        assert agent.Q_table[:2, 1].tolist() == [-1, -1 - penalty]


def test_method_option_can_change_during_run(registered_method):
    trainer, reference_trainer = (
        create_trainer("cliff", "penalty-q", {"penalty": 3}),
        create_trainer("cliff", "penalty-q", {"penalty": 0}),
    )
    trainer.update_settings(reference_trainer.settings)
    for current_trainer in (trainer, reference_trainer):
        current_trainer.advance(200)
    assert trainer.packed_runs.tobytes() == reference_trainer.packed_runs.tobytes()


def test_cli_trains_saves_and_resumes_registered_method(
    registered_method, cli, monkeypatch, capsys
):
    cli.run_text("train cliff --method penalty-q --penalty 2 --episodes 3 --save half.npz")
    cli.run_text("train --resume half.npz --episodes 3 --save resumed.npz")
    cli.run_text("train cliff --method penalty-q --penalty 2 --episodes 6 --save whole.npz")
    assert Path("resumed.npz").read_bytes() == Path("whole.npz").read_bytes()
    assert checkpoint.load_run(Path("resumed.npz")).trainer.settings.get_value("penalty") == 2
    assert "penalty must be from 0 to 9" in cli.run_error(
        "train cliff --method penalty-q --penalty 10"
    )
    assert "sarsa cannot use penalty" in cli.run_error("train cliff --method sarsa --penalty 1")
    with pytest.raises(SystemExit):
        cli.run_text("train --help")
    assert PENALTY_OPTION.help in capsys.readouterr().out


def test_method_memory_is_validated_and_reset(registered_method):
    trainer = create_trainer("cliff", "penalty-q")
    trainer.first_run.memory.last_action[0] = 5
    checkpoint.save_run(Path("run.npz"), trainer)
    with pytest.raises(InputError, match="contradict"):
        checkpoint.load_run(Path("run.npz"))
    trainer.set_world(trainer.world)
    assert trainer.first_run.memory.last_action[0] == 0


@pytest.mark.parametrize("missing_name", ["create", "is_valid", "reset_episode"])
def test_algorithm_rejects_incomplete_memory_class(missing_name):
    members = {
        name: getattr(RepeatPenaltyMemory, name)
        for name in {"create", "is_valid", "reset_episode"} - {missing_name}
    }
    with pytest.raises(TypeError, match=missing_name):
        Algorithm(update_repeat_penalty_q, type("IncompleteMemory", (), members))


def test_memory_factory_must_return_its_own_class():
    class WrongTypeMemory(RepeatPenaltyMemory):
        create = staticmethod(lambda context: (create_count_array(1), 0.0))

    world = snaketd.load_world("cliff")
    method = create_control_method(
        "wrong-type",
        "Wrong type",
        Algorithm(update_repeat_penalty_q, WrongTypeMemory),
        OPTIMAL_VALUES,
        DEFAULTS,
    )
    with pytest.raises(TypeError, match="must return a WrongTypeMemory"):
        Trainer(world, create_settings(world, method))


@pytest.mark.parametrize(
    ("name", "options", "expected_message"),
    [
        ("sarsa", (), "two methods"),
        ("other", (PENALTY_OPTION._replace(name="memory"),), "two settings"),
        ("other", ("memory",), "without declaring"),
    ],
)
def test_register_rejects_duplicate_or_undeclared_names(name, options, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        registry.register_method(
            create_control_method(
                name, name, REPEAT_PENALTY_METHOD.algorithm, OPTIMAL_VALUES, DEFAULTS, options
            )
        )


def test_every_method_has_help_entry():
    assert list(load_method_help()) == list(registry.METHODS)


def test_cli_help_does_not_import_numpy():
    command = [sys.executable, "-X", "importtime", "-m", "snaketd", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "snaketd.cli.parser" in import_log and "numpy" not in import_log


def find_name_comparisons(source):
    """Yield the numbers of the lines that test for a particular method or update function."""
    methods = registry.METHODS.values()
    names = {
        *registry.METHODS,
        *(item.algorithm.update_fn.__name__ for item in methods if item.algorithm),
    }
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            has_name_literal = any(getattr(item, "value", None) in names for item in ast.walk(node))
            constant_match = re.search(
                r"method\.name (not in|in|==|!=) \(?\*?(?!METHODS)[A-Z]", ast.unparse(node)
            )
            if has_name_literal or constant_match:
                yield node.lineno
        elif isinstance(node, ast.Attribute) and re.search(
            r"method\.name\.\w+with$", ast.unparse(node)
        ):
            yield node.lineno


@pytest.mark.parametrize(
    "source",
    [
        "name == 'sarsa'",
        "algorithm in ('update_dyna_q', 'other')",
        "settings.method.name in ON_POLICY",
        "method.name.startswith('mc')",
        "match name:\n  case 'td0': pass",
    ],
)
def test_find_name_comparisons_detects_comparison(source):
    assert list(find_name_comparisons(source))


def test_no_code_compares_method_names():
    paths = [*(ROOT / "snaketd").rglob("*.py"), *(ROOT / "screens").rglob("*.py")]
    violations = [
        f"{path.relative_to(ROOT)}:{line}"
        for path in paths
        for line in find_name_comparisons(path.read_text(encoding="utf-8"))
    ]
    assert paths and violations == [], "add an attribute to Method or Algorithm, and test that"

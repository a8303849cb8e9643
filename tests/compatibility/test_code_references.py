"""Strings and naming conventions that refer to code still resolve."""

import ast
import importlib
import importlib.util
import pkgutil
import re
from typing import NamedTuple

import gymnasium
import numpy as np
import pytest
from textual.app import App
from textual.binding import Binding
from textual.dom import DOMNode
from textual.message import Message

import snaketd
import snaketd.gym
import snaketd.screens
from snaketd.algorithms.common import memory
from snaketd.cli.main import main
from snaketd.screens.app import PRELOADED_MODULES
from snaketd.training import array_packing
from tests.cli.test_imports import LAZY_SNAKETD_MODULES
from tests.compatibility.observations import CONFIGURATIONS, create_configured_trainer
from tests.helpers import ROOT

SOURCE_PATHS = [
    path for directory in ("snaketd", "screens") for path in (ROOT / directory).rglob("*.py")
]


def list_subclasses(base):
    return [base, *(cls for child in base.__subclasses__() for cls in list_subclasses(child))]


def is_project_class(cls):
    return cls.__module__.startswith("snaketd.")


@pytest.fixture(scope="module")
def node_classes():
    """All widget, screen and app classes, including those of Textual that the project imports."""
    for module in pkgutil.walk_packages(snaketd.screens.__path__, "snaketd.screens."):
        importlib.import_module(module.name)
    return set(list_subclasses(DOMNode))


def test_module_names_resolve():
    """The literals include the arguments of `-m`, `sys.modules.get` and `import_submodules`."""
    literals = {
        node.value
        for path in SOURCE_PATHS
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and re.fullmatch(r"snaketd(\.\w+)+", node.value)
        and not node.value.endswith(".tcss")
    }
    assert literals
    names = {
        *literals,
        *(f"snaketd.screens.{name}" for name in PRELOADED_MODULES),
        *(f"snaketd.{name}" for name in LAZY_SNAKETD_MODULES),
    }
    assert [name for name in sorted(names) if not importlib.util.find_spec(name)] == []


def test_console_script_resolves():
    (target,) = re.findall(r'^snaketd = "(.+:.+)"$', (ROOT / "pyproject.toml").read_text(), re.M)
    assert pkgutil.resolve_name(target).__module__ == main.__module__


def test_key_bindings_have_action_methods(node_classes):
    """A base class may declare a binding whose action only its subclasses define."""
    app_classes = [cls for cls in node_classes if is_project_class(cls) and issubclass(cls, App)]
    missing = []
    for cls in filter(is_project_class, node_classes):
        for binding in Binding.make_bindings(vars(cls).get("BINDINGS", [])):
            namespace, _, action = binding.action.partition("(")[0].rpartition(".")
            owners = app_classes if namespace == "app" else list_subclasses(cls)
            if not any(hasattr(owner, f"action_{action}") for owner in owners):
                missing.append(f"{cls.__name__}: {binding.action}")
    assert missing == []


def test_message_handlers_match_messages(node_classes):
    handler_names = {cls.handler_name for cls in list_subclasses(Message)[1:]}
    unmatched = [
        f"{cls.__name__}.{name}"
        for cls in filter(is_project_class, node_classes)
        for name, member in vars(cls).items()
        if name.startswith("on_") and callable(member) and name not in handler_names
    ]
    assert unmatched == []


def test_type_selectors_name_classes(node_classes):
    stylesheets = {
        path.name: path.read_text(encoding="utf-8")
        for directory in ("assets", "screens")
        for path in (ROOT / directory).rglob("*.tcss")
    }
    for cls in filter(is_project_class, node_classes):
        stylesheets[cls.__name__] = vars(cls).get("DEFAULT_CSS", "") + vars(cls).get("CSS", "")
    class_names = {cls.__name__ for cls in node_classes}
    unknown = [
        f"{source}: {name}"
        for source, css in stylesheets.items()
        for selector in re.findall(r"([^{};]+)\{", re.sub(r"/\*.*?\*/", "", css, flags=re.S))
        for name in re.findall(r"(?<![\w#.-])[A-Z]\w*", selector)
        if name not in class_names
    ]
    assert unknown == []


def test_result_is_recognized_as_a_policy():
    """`resolve_policy` identifies a `Result` by attribute name, to avoid a circular import."""
    result = snaketd.train("cliff", "value-iteration")
    assert snaketd.solve("cliff", policy=result).start_value == result.greedy_value


def test_own_gymnasium_environment_is_recognized():
    """The Gymnasium importer finds the environment's `World` by attribute name."""
    environment = gymnasium.make("snaketd/cliff-v0")
    assert snaketd.load_world(environment).name == "cliff"


def test_built_in_methods_declare_saved_keys():
    def list_tuple_classes(tree):
        if not isinstance(tree, tuple):
            return []
        return [type(tree), *(cls for child in tree for cls in list_tuple_classes(child))]

    runs = [create_configured_trainer(name).first_run for name in CONFIGURATIONS]
    classes = {cls for run in runs for cls in list_tuple_classes(run)}
    assert classes - memory._SAVED_KEYS.keys() == set()


def test_saved_keys_are_independent_of_field_names():
    @memory.saved_as("old_name")
    class Renamed(NamedTuple):
        new_name: np.ndarray

    assert [key for key, _ in array_packing.iter_leaves(Renamed(np.zeros(1)))] == ["old_name"]
    with pytest.raises(TypeError, match="1 distinct keys"):
        memory.saved_as("first", "second")(Renamed)

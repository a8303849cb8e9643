"""Tests that the documentation's examples run and that its tables match the code."""

import doctest
import re
import tomllib

import pytest

from snaketd import load_world
from snaketd.algorithms.common.method import CONTROL, PREDICTION
from snaketd.algorithms.config.defaults import DefaultsContext
from snaketd.algorithms.config.world_statistics import compute_world_statistics
from snaketd.algorithms.registry import METHODS, get_method_names
from snaketd.worlds.world_file import create_world
from tests.helpers import ROOT

DOC_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_code_blocks(doc_path, language):
    return re.findall(rf"```{language}\n(.*?)```", doc_path.read_text(encoding="utf-8"), re.DOTALL)


def test_api_doctests_pass():
    results = doctest.testfile(str(ROOT / "docs/api.md"), module_relative=False, encoding="utf-8")
    assert results.attempted > 10 and results.failed == 0


@pytest.mark.parametrize(
    "doc_path",
    [doc_path for doc_path in DOC_PATHS if find_code_blocks(doc_path, "sh")],
    ids=lambda doc_path: doc_path.name,
)
def test_documented_commands_succeed(doc_path, cli):
    for line in "".join(find_code_blocks(doc_path, "sh")).splitlines():
        assert cli.run_text(line.removeprefix("snaketd "))


def test_documented_world_files_match_defaults():
    board, grid, *_, mdp, table = map(
        tomllib.loads, find_code_blocks(ROOT / "docs/worlds.md", "toml")
    )
    assert create_world(mdp).state_names == ("high", "low", "off")
    assert create_world(table).action_names == ("study", "sleep")
    assert create_world(board).spec == create_world({"kind": "board"}).spec
    assert create_world(grid).spec == create_world({"map": grid["map"]}).spec


def test_methods_doc_lists_every_method_and_its_defaults():
    text = (ROOT / "docs/methods.md").read_text(encoding="utf-8")
    assert all(f"`{name}`" in text for name in METHODS)
    rows = [
        line.replace("`", "").split("|")[1:-1]
        for line in text.partition("## Defaults")[2].splitlines()
    ]
    documented_defaults = {
        name.strip(): [cell.strip() for cell in row[1:]]
        for row in rows
        if len(row) == 6
        for name in row[0].split(",")
    }
    # These scales need no rounding: D = 20, M = 40 and B = 3e6.
    scales = {"3D": "60", "D": "20", "2M": "80", "M/4": "10", "M": "40"}
    scales |= {"B/10": "3e5", "B/6": "5e5", "B/5": "6e5", "B/3": "1e6"}
    statistics = compute_world_statistics(load_world("maze"), 1)
    statistics = statistics._replace(depth=20, effective_horizon=40.0)
    for name in get_method_names(CONTROL, PREDICTION):
        defaults = METHODS[name].defaults
        alpha, epsilon, hazard_alpha, hazard_epsilon, step_budget = (
            re.sub("|".join(scales), lambda match: scales[match[0]], cell)
            for cell in documented_defaults[name]
        )
        assert step_budget == str(defaults.million_steps)
        for has_hazards, expected in (
            (False, [alpha, epsilon]),
            (True, [hazard_alpha or alpha, hazard_epsilon or epsilon]),
        ):
            context = DefaultsContext(statistics._replace(has_hazards=has_hazards), 1, 3_000_000)
            options = defaults.get_options(context)
            assert [str(options.get(key, "")) for key in ("alpha", "epsilon")] == expected, name


@pytest.mark.parametrize("doc_path", DOC_PATHS, ids=lambda doc_path: doc_path.name)
def test_link_targets_exist(doc_path):
    targets = re.findall(r"\]\(([^)#]+)", doc_path.read_text(encoding="utf-8"))
    assert [target for target in targets if not (doc_path.parent / target).exists()] == []

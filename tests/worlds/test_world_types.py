"""Tests that a new world type needs only a spec and a renderer, and that shared code names none."""

import ast
import re
import sys
import tomllib
from pathlib import Path

import pytest

import snaketd
from snaketd import worlds
from snaketd.cli.main import main
from snaketd.errors import InputError
from snaketd.module_discovery import import_submodules
from snaketd.rendering.terminal import world_renderer
from snaketd.rendering.terminal import worlds as world_renderers
from snaketd.rendering.terminal.base_layer import draw_base_layer
from snaketd.rendering.terminal.canvas import Canvas, DisplayOptions
from snaketd.rendering.terminal.world_map import WorldMap, find_neighbor
from snaketd.worlds import spec
from snaketd.worlds.world_file import create_world, to_toml
from tests.helpers import find_action_for_key

ROOT = Path(__file__).parents[2]

# The modules that create or extend a world type. None of them inspects an existing world's type.
ALLOWED_TYPE_REFERENCES = {
    "gym_import": ["taxi"],
    "table_import": ["mdp"],
    "taxi": ["table"],
    "procedural": ["grid"],
}

STAIRS_SPEC_SOURCE = """
from dataclasses import dataclass
import numpy as np
from snaketd.worlds.spec import OutcomeTable; from snaketd.worlds.spec import WorldSpec

@dataclass(frozen=True)
class StairsSpec(WorldSpec):
    world_type = "stairs"
    action_names = ("step", "leap")
    steps: int

    @classmethod
    def from_dict(cls, config):
        return cls(config["steps"])

    def to_dict(self):
        return {"kind": self.world_type, "steps": self.steps}

    def build_table(self):
        next_state = np.minimum(np.arange(self.steps + 1)[:, None, None] + [[1], [2]], self.steps)
        probability, terminated = np.ones(next_state.shape), next_state == self.steps
        reward = np.zeros(next_state.shape) - [[2], [3]]
        return OutcomeTable(probability, next_state, reward, terminated, next_state)

    def compute_start_probability(self):
        return np.eye(self.steps + 1)[0]
"""
STAIRS_RENDERER_SOURCE = """
from snaketd.rendering.terminal.cell_renderer import CellRenderer
from snaketd.rendering.terminal.layout import Box, CellLayout
from snaketd.worlds.stairs import StairsSpec

class StairsLayout(CellLayout):
    def __init__(self, top):
        self.top, self.width, self.height = top, 9 * (top + 1), top + 1

    def get_box(self, state):
        return Box(9 * state, self.top - state, 9, state + 1)

    def iter_visible_boxes(self):
        return ((state, self.get_box(state)) for state in range(self.top + 1))

class StairsRenderer(CellRenderer):
    spec_types = StairsSpec
    shape = (1, 1)

    def create_layout(self, width, height, focus_state, is_compact):
        return StairsLayout(self.spec.steps)

    def compute_print_size(self, width, shows_values):
        return 9 * self.world.n_states, self.world.n_states

    def find_neighbor(self, state, dy, dx):
        return min(max(state + dx - dy, 0), self.spec.steps)

    def draw_base_cell(self, state, cell):
        cell.draw_text(0, 0, "_" * cell.width)
"""


@pytest.fixture
def stairs_world_path(tmp_path, monkeypatch):
    """Register a "stairs" world type and its renderer, and yield the path of such a world file."""
    import_submodules(worlds.__name__)
    import_submodules(world_renderers.__name__)
    monkeypatch.setattr(spec, "_WORLD_TYPES", dict(spec._WORLD_TYPES))
    monkeypatch.setattr(world_renderer, "_RENDERER_CLASSES", list(world_renderer._RENDERER_CLASSES))
    modules = (
        (worlds, "stairs", STAIRS_SPEC_SOURCE),
        (world_renderers, "stairs_renderer", STAIRS_RENDERER_SOURCE),
    )
    for package, name, source in modules:
        (tmp_path / name).mkdir()
        (tmp_path / name / f"{name}.py").write_text(source)
        monkeypatch.setattr(package, "__path__", [*package.__path__, str(tmp_path / name)])
    import_submodules.cache_clear()
    (tmp_path / "four.toml").write_text('kind = "stairs"\nsteps = 4')
    yield tmp_path / "four.toml"
    for package, name, _ in modules:
        sys.modules.pop(f"{package.__name__}.{name}", None)


def test_new_world_type_loads_solves_prints_and_renders(stairs_world_path, capsys):
    world = snaketd.load_world(stairs_world_path)
    assert snaketd.solve(world).values[:4].tolist() == [-6, -5, -3, -2]
    assert create_world(tomllib.loads(to_toml(world))).fingerprint == world.fingerprint

    assert not main(["solve", str(stairs_world_path)])
    output = capsys.readouterr().out
    assert "-6.00" in output and "leap" in output and "step" in output

    canvas = Canvas(45, 5, DisplayOptions())
    draw_base_layer(WorldMap(canvas, world))
    assert [row.index("_") for row in canvas.to_plain_text().splitlines()] == [36, 27, 18, 9, 0]
    assert find_neighbor(world, 1, -1, 0) == 2
    assert find_action_for_key(world_renderer.get_renderer(world), 0, "2") == 1


def find_world_type_references(source, world_types):
    """Return the world types whose module `source` imports or whose name it compares.

    A `hasattr` or `getattr` call on a spec adds "any".
    """
    references = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [f"{getattr(node, 'module', '')}.{item.name}." for item in node.names]
            for name, spec_class in world_types.items():
                module_prefixes = f"{spec_class.__module__}.", f"terminal.worlds.{name}_"
                references |= {
                    name for prefix in module_prefixes for item in names if prefix in item
                }
        elif isinstance(node, ast.Compare) and re.search("kind|world_type", ast.unparse(node)):
            constants = (item for item in ast.walk(node) if isinstance(item, ast.Constant))
            references |= {item.value for item in constants if item.value in world_types}
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("hasattr", "getattr"):
            references |= {"any"} if ast.unparse(node.args[0]).endswith("spec") else set()
    return references


@pytest.mark.parametrize(
    "source",
    [
        "from snaketd.worlds.grid import GridSpec",
        "from snaketd.worlds import table_world",
        "import snaketd.rendering.terminal.worlds.board_snakes_and_ladders",
        "world.spec.world_type in ('grid', 'other')",
        "world.to_dict()['kind'] != 'table'",
        "hasattr(world.spec, 'dice')",
    ],
)
def test_world_type_reference_is_detected(source):
    assert find_world_type_references(source, spec.get_world_types())


def test_world_type_is_referenced_only_by_its_own_modules():
    world_types, violations = spec.get_world_types(), set()
    for path in (*ROOT.glob("snaketd/**/*.py"), *ROOT.glob("screens/**/*.py")):
        source, allowed_types = path.read_text(encoding="utf-8"), set()
        if path.parent.match("terminal/worlds"):
            rendered_specs = " ".join(re.findall(r"^ +spec_types\b.*= (.*)", source, re.MULTILINE))
            allowed_types = {
                name
                for name, spec_class in world_types.items()
                if spec_class.__name__ in rendered_specs
            }
            allowed_types.add(path.stem.partition("_")[0])
        elif path.parent.name == "worlds":
            allowed_types = {
                path.stem.partition("_")[0],
                *ALLOWED_TYPE_REFERENCES.get(path.stem, ()),
            }
        if find_world_type_references(source, world_types) - allowed_types:
            violations.add(path.relative_to(ROOT).as_posix())
    assert not violations


def test_parse_state_and_action_accept_displayed_labels():
    cliff = snaketd.load_world("cliff")
    assert [cliff.parse_state(text) for text in ("(2,3)", " 2, 3", "27")] == [27] * 3
    assert [cliff.parse_action(text) for text in (" Down", "2")] == [2, 2]
    for parse, text in (
        (cliff.parse_state, "4,0"),
        (cliff.parse_state, "48"),
        (cliff.parse_action, "4"),
    ):
        with pytest.raises(InputError):
            parse(text)


def test_tilings_are_shifted_intervals_or_blocks():
    board_tilings = create_world({"squares": 6}).spec.build_tilings()
    assert [tiling.tolist() for tiling in board_tilings[::3]] == [
        [0, 0, 0, 0, 1, 1, 1],
        [0, 1, 1, 1, 1, 2, 2],
    ]
    grid_tilings = create_world({"map": "S..\n..G"}).spec.build_tilings()
    assert [len(set(tiling.tolist())) for tiling in grid_tilings] == [2, 2, 4, 4]

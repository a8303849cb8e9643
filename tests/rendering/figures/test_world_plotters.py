"""Tests of each world type's plotter, through the pixels and text that it draws."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure

from snaketd import from_table, load_world, solve
from snaketd.rendering.figures import colors
from snaketd.rendering.figures.colors import ColorScale
from snaketd.rendering.figures.layout import draw_slide
from snaketd.rendering.figures.painter import AxesPainter
from snaketd.rendering.figures.rgb_frames import render_rgb_frame
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.rendering.figures.text import get_drawn_text
from snaketd.rendering.figures.world_plotter import get_plotter
from snaketd.rendering.figures.world_slides import create_solution_slide, create_world_slide
from snaketd.rendering.figures.worlds.grid import ARROW
from snaketd.worlds.gambler import GamblerSpec
from snaketd.worlds.spec import WorldSpec
from snaketd.worlds.world import World

WORLD_NAMES = ["cliff", "classic", "predictor", "gambler", "blackjack", "gym:Taxi-v4"]


def load_world_from_text(text):
    Path("w.toml").write_text(text)
    return load_world("w.toml")


@pytest.mark.parametrize("name", WORLD_NAMES)
def test_non_finite_values_are_drawn_with_legend_and_no_warnings(name, recwarn):
    world, rng = load_world(name), np.random.default_rng(0)
    values = rng.choice([np.nan, -np.inf, np.inf, 1e300, 0, -1e-300, 3], world.n_states)
    values[world.start_state] = -np.inf
    policy_mask, optimal_mask = rng.random((2, *world.action_mask.shape)) < 0.4
    unvisited_map = MapData(world, "a", np.full(world.n_states, np.nan), np.zeros_like(policy_mask))
    slide = Slide("t", "c", [MapData(world, "b", values, policy_mask, optimal_mask), unvisited_map])
    ax = draw_slide(None, slide)
    ax.figure.set_dpi(20)
    ax.figure.canvas.draw()
    assert "−∞: may never terminate" in get_drawn_text(ax)
    assert "never visited" in get_drawn_text(ax)
    assert not recwarn.list


@pytest.mark.parametrize("name", WORLD_NAMES)
def test_rgb_frames_differ_between_states(name):
    world = load_world(name)
    states = np.flatnonzero(world.decision_state_mask)[:12].tolist()
    frames = [render_rgb_frame(world, state) for state in states]
    assert {(frame.shape, frame.dtype.name) for frame in frames} == {(frames[0].shape, "uint8")}
    assert len({frame.tobytes() for frame in frames}) == len(states)
    frames[0][:] = 0
    assert render_rgb_frame(world, states[0]).any()


def test_agent_marker_is_drawn_in_its_cell():
    frame = render_rgb_frame(load_world("cliff"), 2 * 12 + 7)
    rows, columns = (frame == np.rint(255 * np.array(to_rgb(colors.AGENT)))).all(axis=2).nonzero()
    assert (rows.mean() * 4 // frame.shape[0], columns.mean() * 12 // frame.shape[1]) == (2, 7)


def test_policy_arrows_show_all_tied_actions():
    world, ax = load_world_from_text('map = """\nS.\n.G"""'), Figure().add_subplot()
    map_data = MapData(world, policy_mask=solve(world).best)
    plotter = get_plotter(world, is_world_only=False)
    plotter.draw_policy(AxesPainter(ax, points_per_unit=100), map_data)
    tips = [
        path.vertices[len(ARROW) // 2]
        for collection in ax.collections
        for path in collection.get_paths()
    ]
    directions = {
        (x // 100, y // 100, *np.sign(np.round([x % 100 - 50, y % 100 - 50]))) for x, y in tips
    }
    assert directions == {(0, 0, 1, 0), (0, 0, 0, 1), (1, 0, 0, 1), (0, 1, 1, 0)}


def test_color_scale_is_monotonic_and_clips_outliers():
    luminances = colors.VALUE_COLORMAP[:, :3] ** 2.2 @ [0.2126, 0.7152, 0.0722]
    assert (np.diff(luminances) > 0).all()
    world = load_world_from_text('map = "S..G"')
    true_map = MapData(world, values=np.array([-3.0, -2, -1, 0]), is_exact=True)
    color_scale = ColorScale([true_map, MapData(world, values=np.array([-4, 1e7, -np.inf, 0]))])
    # The exact values span [-3, -1], so the scale may extend by 2 on each side.
    assert (color_scale.low, color_scale.is_low_clipped) == (-4, False)
    assert (color_scale.high, color_scale.is_high_clipped) == (1, True)


def test_changing_world_slide_shows_each_phase():
    text = get_drawn_text(draw_slide(None, create_solution_slide(solve("maze-blocking"))))
    assert "At first" in text and "From step 1,000" in text


def test_large_world_limits_text_and_vector_shapes():
    rows = ["S" + "." * 99, *["." * 100] * 98, "." * 99 + "G"]
    grid = load_world_from_text('map = """\n' + "\n".join(rows) + '"""')
    chain = from_table([[[(1, state + 1, -1, state == 1999)]] for state in range(2000)] + [[]])
    for world in grid, chain:
        map_data = MapData(
            world, values=np.arange(world.n_states) / 7, policy_mask=world.action_mask
        )
        ax = draw_slide(None, Slide("", "", [map_data]))
        path_counts = [
            len(collection.get_paths())
            for collection in ax.collections
            if not collection.get_rasterized()
        ]
        assert len(get_drawn_text(ax)) < 200 and sum(path_counts) < 3000


def test_new_world_type_uses_default_plotter():
    @dataclass(frozen=True)
    class Stairs(WorldSpec):
        game = GamblerSpec(0.5, 4, 2)
        from_dict = to_dict = None
        build_table, compute_start_probability = game.build_table, game.compute_start_probability
        action_names = ("rest", "step", "leap")

        def format_state(self, state):
            return f"stair {state}"

    world = World("stairs", "", 1, Stairs())
    assert "stair 4" in get_drawn_text(draw_slide(None, create_world_slide(world)))
    assert "0.75" in get_drawn_text(draw_slide(None, create_solution_slide(solve(world))))


@pytest.mark.parametrize(("gamma", "expected"), [(1, "−13"), (0.99, "−12.2")])
def test_integer_values_are_formatted_without_decimals(gamma, expected):
    solution = solve("cliff", gamma)
    color_scale = ColorScale(create_solution_slide(solution).maps)
    assert color_scale.format_value(solution.start_value) == expected

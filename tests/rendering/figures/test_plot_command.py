"""Tests of the `--plot` option of solve, train, compare and reproduce."""

import csv
import importlib.util
import io
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageSequence

from snaketd.cli.main import main
from snaketd.rendering.figures import fonts

CORRIDOR_TOML = 'map = "S..G"\nactions = ["left", "right"]\n'


def read_svg_texts(path):
    return [
        element.text for element in ElementTree.parse(path).iter("{http://www.w3.org/2000/svg}text")
    ]


@pytest.fixture
def corridor_file():
    Path("w.toml").write_text(CORRIDOR_TOML)
    return "w.toml"


@pytest.fixture
def no_system_fonts(monkeypatch):
    monkeypatch.setattr(fonts, "find_system_fonts", list)
    fonts.find_font_family.cache_clear()
    yield
    fonts.find_font_family.cache_clear()


def test_gridworld_plot_shows_textbook_values(cli):
    # The top rows of Sutton and Barto's Figures 3.5 (optimal) and 3.2 (random policy).
    cli.run_text("solve gridworld --plot a.svg")
    assert "22.0 24.4 22.0 19.4 17.5" in " ".join(read_svg_texts("a.svg"))
    cli.run_text("solve gridworld --policy random --plot a.svg")
    assert "3.31 8.79 4.43 5.32 1.49" in " ".join(read_svg_texts("a.svg"))


@pytest.mark.parametrize(("suffix", "magic_bytes"), [("PNG", b"\x89PNG"), ("pdf", b"%PDF")])
def test_plot_option_does_not_change_output(suffix, magic_bytes, cli, corridor_file):
    assert cli.run_json(f"solve w.toml --plot a.{suffix}") == cli.run_json("solve w.toml")
    assert Path(f"a.{suffix}").read_bytes().startswith(magic_bytes)


def test_train_plot_shows_estimates_and_true_values(cli, corridor_file):
    cli.run_text("train w.toml --method q-learning --alpha 1 --episodes 50 --plot a.svg")
    texts = read_svg_texts("a.svg")
    assert {"Estimate after 50 episodes", "Exact: the optimal values"} <= set(texts)
    # Each value is on both maps and on the color bar.
    assert [texts.count(value) for value in ("−3", "−2", "−1")] == [3, 3, 3]


@pytest.mark.parametrize("method", ["sarsa", "td0"])
def test_gif_recording_does_not_change_training_result(method, cli, corridor_file):
    command_line = f"train w.toml --method {method} --episodes 14 --seed 3"
    result_with_gif = cli.run_json(f"{command_line} --plot a.gif")
    result_without_gif = cli.run_json(command_line)
    assert result_with_gif | {"seconds": 0} == result_without_gif | {"seconds": 0}
    with Image.open("a.gif") as gif:
        assert gif.n_frames > 5


def test_planning_gif_keeps_true_values_and_scale_constant(cli, corridor_file):
    cli.run_text("solve w.toml --plot a.gif")
    with Image.open("a.gif") as gif:
        first_frame, *later_frames = (
            np.asarray(image.convert("RGB")) for image in ImageSequence.Iterator(gif)
        )
    assert len(later_frames) == 4  # three sweeps reach the start, and a fourth changes nothing
    for frame in later_frames:
        rows, columns = (frame != first_frame).any(axis=2).nonzero()
        assert np.ptp(rows) * np.ptp(columns) < first_frame[:, :, 0].size / 2
    assert first_frame[0, 0].tolist() == [255, 255, 255]


@pytest.mark.parametrize(
    "command_prefix", ["solve cliff", "train cliff --episodes 1e12", "reproduce corners"]
)
def test_invalid_plot_path_is_rejected_before_running(command_prefix, cli, monkeypatch):
    assert ".svg, .png, .pdf" in cli.run_error(f"{command_prefix} --plot a.jpg")
    assert "directory does not exist" in cli.run_error(f"{command_prefix} --plot no/a.png")
    monkeypatch.setattr(importlib.util, "find_spec", lambda _: None)
    assert "matplotlib" in cli.run_error(f"{command_prefix} --plot a.png")


def test_plot_path_equal_to_save_path_is_rejected(cli):
    assert "same file" in cli.run_error("train cliff --save a.png --plot ./a.png")


def test_user_text_is_not_parsed_as_markup(cli):
    name = r"$\frac$ <b>&amp; _x"
    Path("w.toml").write_text(f"name = '{name}'\n[states.'{name}']\n'$a$' = {{to='e'}}\n[states.e]")
    for suffix in ("png", "pdf", "svg"):
        cli.run_text(f"solve w.toml --plot a.{suffix}")
    assert {name, f"{name}: optimal values and policy"} <= set(read_svg_texts("a.svg"))


@pytest.mark.parametrize("command_line", ["solve w.toml", "compare w.toml --runs 2 --episodes 2"])
def test_missing_font_warning_is_printed_once(
    command_line, no_system_fonts, capsys, recwarn, caplog
):
    Path("w.toml").write_text(f'name = "悬崖"\n{CORRIDOR_TOML}', encoding="utf-8")
    assert main(f"{command_line} --plot a.png".split()) == 0
    (warning,) = capsys.readouterr().err.splitlines()
    assert "No installed font has 悬崖" in warning
    assert not recwarn.list and not caplog.records


def test_fallback_font_supplies_missing_glyphs(no_system_fonts, monkeypatch):
    stix_path = Path(fonts.DEFAULT_FONT_PATH).with_name("STIXGeneral.ttf")  # ships with matplotlib
    monkeypatch.setattr(fonts, "find_system_fonts", lambda: ["missing.ttf", str(stix_path)])
    assert fonts.get_font("a𝒜").get_family()[:2] == ["DejaVu Sans", "STIXGeneral"]
    assert fonts.replace_missing_glyphs("a𝒜悬\x1b") == "a𝒜□?"


def test_map_presets_export_csv_and_svg(cli):
    rows = list(csv.DictReader(io.StringIO(cli.run_text("reproduce corners --csv --plot a.svg"))))
    assert len(rows) == 5 * 14
    assert [round(float(row["value"]), 6) for row in rows[-14:-11]] == [-14, -20, -22]
    assert rows[-14]["actions"] == "left"
    assert {"After 1 sweep", "In the limit"} <= set(read_svg_texts("a.svg"))
    for _ in range(2):  # the second run overwrites the first run's file
        cli.run_text("reproduce gambler --csv a.csv")

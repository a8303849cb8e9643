"""The formatting of command output, in a pipe and on different types of terminal."""

import sys
from argparse import Namespace
from pathlib import Path

import pytest

from snaketd.cli.output import Printer
from snaketd.files import read_asset

COMPARE_COMMAND = "compare cliff --runs 2 --episodes 5"


@pytest.fixture
def fake_terminal(capsys, monkeypatch):
    monkeypatch.setattr(type(sys.stdout), "isatty", lambda _: True)
    monkeypatch.setenv("TERM", "xterm-256color")
    monkeypatch.setenv("COLUMNS", "60")


def create_printer():
    return Printer(Namespace(ascii=False, light=False))


def test_columns_align_by_cell_width_and_markup_is_literal(capsys):
    create_printer().print_table(
        [["", "n"], ["学习率步长", "1"], ["🐍", "22"], ["[b]:x:\x1b", "3"]]
    )
    create_printer().print_pairs([("学习率步长", "[/]"), ("🐍", ":snake:")])
    assert capsys.readouterr().out.splitlines() == [
        "             n",
        "学习率步长   1",
        "🐍          22",
        "[b]:x:?      3",
        "学习率步长  [/]",
        "🐍          :snake:",
    ]


def test_chinese_agent_name_is_intact_in_legend_table_and_exports(cli):
    source = read_asset("starter_agent.py").replace("class Agent", "class 学习率步长")
    Path("agent.py").write_text(source, encoding="utf-8")
    text = cli.run_text(f"{COMPARE_COMMAND} --agent agent.py --plot a.svg --csv a.csv")
    assert "● 学习率步长  " in text and "\n学习率步长  " in text
    assert all("学习率步长" in Path(name).read_text("utf-8") for name in ("a.svg", "a.csv"))


@pytest.mark.parametrize(
    "command_line", ["worlds", "methods", "train cliff --episodes 5", COMPARE_COMMAND]
)
def test_piped_output_has_no_escapes_or_trailing_spaces(cli, monkeypatch, command_line):
    monkeypatch.setenv("FORCE_COLOR", "1")
    text = cli.run_text(command_line)
    assert text and "\x1b" not in text and " \n" not in text


def test_terminal_output_wraps_paragraphs_but_not_paths(fake_terminal, capsys):
    paragraph, path = " ".join(["[b]word"] * 10), "/a directory" * 10
    create_printer().print_paragraphs(paragraph)
    create_printer().print_pairs([("name", paragraph)])
    create_printer().print_pairs([("name", path)], wrap=False)
    create_printer().print_lines(path)
    assert capsys.readouterr().out.splitlines() == [
        " ".join(["[b]word"] * 7),
        " ".join(["[b]word"] * 3),
        "name  " + " ".join(["[b]word"] * 6),
        "      " + " ".join(["[b]word"] * 4),
        f"name  {path}",
        path,
    ]


def test_piped_output_is_not_wrapped(capsys):
    paragraph = " ".join(["word"] * 100)
    create_printer().print_paragraphs(paragraph)
    create_printer().print_pairs([("name", paragraph)])
    assert capsys.readouterr().out == f"{paragraph}\nname  {paragraph}\n"


@pytest.mark.parametrize(("name", "value"), [("NO_COLOR", "1"), ("TERM", "dumb")])
def test_color_output_supports_light_theme_and_can_be_disabled(
    fake_terminal, cli, monkeypatch, name, value
):
    assert "48;5;233" in cli.run_text(COMPARE_COMMAND)
    assert "48;5;231" in cli.run_text(f"{COMPARE_COMMAND} --light")
    monkeypatch.setenv(name, value)
    assert "\x1b" not in cli.run_text(COMPARE_COMMAND)

"""Tests of world files with artifacts from editors, web pages and chat programs."""

import pytest

import snaketd
from snaketd.errors import InputError

VALID_TOML = '# a corridor\ngamma = 0.5\nmap = """\nS.G\n..#\n"""\n'


def load_world_text(tmp_path, text):
    path = tmp_path / "world.toml"
    path.write_bytes(text.encode())
    return snaketd.load_world(path)


@pytest.mark.parametrize(
    "text", [VALID_TOML.replace("\n", "\r"), VALID_TOML.replace("\n", "\r") + "\n"]
)
def test_cr_line_endings_load_same_world(tmp_path, text):
    assert (
        load_world_text(tmp_path, text).to_dict() == load_world_text(tmp_path, VALID_TOML).to_dict()
    )


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        (f"```toml\n{VALID_TOML}```\n", "line 1: remove the Markdown fence"),
        (f"{VALID_TOML}```", "line 7: remove the Markdown fence"),
        (VALID_TOML.replace(" ", "\u00a0"), "line 2: there is a no-break space"),
        (VALID_TOML.replace("5\n", "5\r"), "line 2: a line ends in CR alone"),
        ("", 'kind = "grid" or kind = "board" or kind = "mdp"$'),
    ],
)
def test_paste_artifact_error_names_cause(tmp_path, text, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_world_text(tmp_path, text)


@pytest.mark.filterwarnings("error")
def test_solve_at_gamma_zero_ignores_unreachable_states_without_warning(tmp_path):
    text = 'gamma = 0\nstart = "a"\n[states]\n'
    text += 'a = { go = { to = "a", reward = 3 } }\nb = { go = { to = "b" } }\n'
    assert snaketd.solve(load_world_text(tmp_path, text)).start_value == 3

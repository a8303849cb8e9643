"""Files, output keys, public names and seeded results match those recorded in data/."""

import io
import json
from pathlib import Path

import numpy as np
import pytest

import snaketd
from tests.compatibility import observations
from tests.compatibility.observations import CONFIGURATIONS, DATA_DIRECTORY, read_pins


@pytest.fixture(autouse=True)
def interpreter_only():
    with observations.disable_compilation():
        yield


@pytest.fixture
def input_files():
    observations.create_input_files()


def test_every_learning_method_has_a_configuration(cli):
    methods = cli.run_json("methods")["methods"]
    expected = {method["name"] for method in methods if method["kind"] != "planner"}
    assert {method for method, _ in CONFIGURATIONS.values()} == expected


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_saved_run_resumes_to_pinned_table(name):
    file_name = f"{name}.npz"
    assert observations.compute_resumed_digest(file_name) == read_pins("resumed_tables")[file_name]


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_saved_run_is_rewritten_with_same_arrays(name):
    content = observations.read_saved_run(f"{name}.npz")
    Path("old.npz").write_bytes(content)
    snaketd.resume("old.npz", 0, save="new.npz")
    with np.load(io.BytesIO(content)) as expected, np.load("new.npz") as actual:
        assert set(actual) == set(expected)
        for key in set(expected) - {"run.json"}:
            np.testing.assert_array_equal(actual[key], expected[key], err_msg=key, strict=True)


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_seeded_table_is_unchanged(name):
    assert observations.compute_training_digest(name) == read_pins("trained_tables")[name]


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_explanation_numbers_are_unchanged(name):
    assert observations.compute_explanation_digests(name) == read_pins("explanations")[name]


@pytest.mark.parametrize("command_line", observations.JSON_COMMANDS)
def test_json_keys_are_unchanged(command_line, input_files):
    assert observations.collect_json_keys(command_line) == read_pins("json_keys")[command_line]


@pytest.mark.parametrize("command_line", observations.CSV_COMMANDS)
def test_csv_header_is_unchanged(command_line, input_files):
    assert observations.collect_csv_header(command_line) == read_pins("csv_headers")[command_line]


def test_file_keys_are_unchanged(input_files):
    assert observations.collect_file_keys() == read_pins("file_keys")


def test_saved_lesson_progress_loads(cli, input_files):
    (path,) = (DATA_DIRECTORY / "lessons").copy("data/snaketd/lessons").iterdir()
    expected = json.loads(path.read_text())
    (lesson,) = cli.run_json(f"learn {path.stem} --list")["lessons"]
    assert expected["finished"]
    assert all(lesson[key] == expected[key] for key in ("reached", "finished", "solved"))


def test_public_signatures_are_unchanged():
    assert observations.collect_signatures() == read_pins("signatures")


def test_documented_attributes_exist(input_files):
    objects = observations.create_public_objects()
    missing = [
        f"{owner}.{name}"
        for owner, names in observations.DOCUMENTED_ATTRIBUTES.items()
        for name in names.split()
        if not hasattr(objects[owner], name)
    ]
    assert missing == []


def test_lesson_names_are_unchanged():
    assert observations.collect_lesson_names() == read_pins("lesson_names")

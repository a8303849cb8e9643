"""Record the pins in data/: `python -m tests.compatibility.record`.

Run it only after an intended change, and review the diff. It adds saved files and never replaces
them, because they represent what earlier releases wrote.
"""

import contextlib
import json
import os
import tempfile
import zipfile
from pathlib import Path

from tests.compatibility import observations
from tests.compatibility.observations import CONFIGURATIONS, DATA_DIRECTORY, RUN_ARCHIVE_PATH


def write_pins(name, pins):
    """Write one entry per line, so that a diff shows which entry changed."""
    lines = [f"{json.dumps(key)}: {json.dumps(value)}" for key, value in pins.items()]
    (DATA_DIRECTORY / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


def add_saved_runs():
    """Add the missing runs, alternately unmonitored and monitored, and return all file names."""
    with zipfile.ZipFile(RUN_ARCHIVE_PATH, "a", zipfile.ZIP_DEFLATED) as archive:
        for index, name in enumerate(CONFIGURATIONS):
            if (file_name := f"{name}.npz") not in archive.namelist():
                archive.writestr(file_name, observations.create_saved_run(name, index % 2 == 1))
        return archive.namelist()


def record_pins():
    file_names = add_saved_runs()
    observations.create_input_files()
    for name, collect, keys in [
        ("resumed_tables", observations.compute_resumed_digest, file_names),
        ("trained_tables", observations.compute_training_digest, CONFIGURATIONS),
        ("explanations", observations.compute_explanation_digests, CONFIGURATIONS),
        ("json_keys", observations.collect_json_keys, observations.JSON_COMMANDS),
        ("csv_headers", observations.collect_csv_header, observations.CSV_COMMANDS),
    ]:
        write_pins(name, {key: collect(key) for key in keys})
    write_pins("file_keys", observations.collect_file_keys())
    write_pins("signatures", observations.collect_signatures())
    write_pins("lesson_names", observations.collect_lesson_names())
    if not (progress_directory := DATA_DIRECTORY / "lessons").exists():
        observations.write_lesson_progress().parent.copy(progress_directory)


if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as directory,
        contextlib.chdir(directory),
        observations.disable_compilation(),
    ):
        os.environ["XDG_DATA_HOME"] = str(Path(directory, "data"))
        record_pins()

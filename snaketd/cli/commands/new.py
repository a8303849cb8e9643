"""The `new` command."""

import re
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from snaketd.cli.output import Printer, print_json
from snaketd.errors import InputError, quote_value
from snaketd.files import check_writable, read_asset, write_atomically
from snaketd.worlds.catalog import load_world
from snaketd.worlds.world_file import to_toml
lazy from snaketd.autograder.checks.starters import build_starter_file


def run_command(arguments: Namespace) -> None:
    text = _render_template(arguments.what, arguments.file, arguments.method)
    if arguments.file:
        path = Path(arguments.file)
        check_writable(path)
        if path.exists():
            raise InputError(f"{path} already exists; choose another name")
        write_atomically(path, text.encode())
    if arguments.json:
        print_json({"path": arguments.file, "text": text})
    elif arguments.file:
        Printer(arguments).print_lines(f"Wrote {arguments.file}")
    else:
        sys.stdout.buffer.write(text.encode())  # UTF-8, whatever the terminal's encoding


def _render_template(template_name: str, file_name: str | None, method: str | None) -> str:
    """Return the text of an exercise, the starter agent, or the world named `template_name`."""
    if template_name == "exercise":
        if not method:
            raise InputError("an exercise requires --method, such as --method q-learning")
        if file_name and Path(file_name).suffix != ".py":
            raise InputError(f"an exercise's FILE must end in .py, got {quote_value(file_name)}")
        return build_starter_file(method, Path(file_name or "exercise.py").name)
    if method:
        raise InputError("--method is for an exercise: snaketd new exercise FILE --method M")
    if template_name == "agent":
        name = Path(file_name or "").name
        # The name is inserted into a shell command in the starter file's docstring.
        is_safe_name = re.fullmatch(r"[\w.-]+", name)
        return read_asset("starter_agent.py").replace(
            "agent.py", name if is_safe_name else "agent.py"
        )
    world = load_world(template_name)
    return to_toml(replace(world, name=Path(file_name).stem) if file_name else world)

"""What can be told about a file of code without running it, even if it does not parse."""

import contextlib
import importlib.util
import re
import sys
from functools import cache
from pathlib import Path
from typing import NamedTuple

from snaketd.autograder.introspection.names import METHOD, Names

CODE = (".py", ".ipynb")
MOST_SKIMMED = 20_000_000  # bytes
UNLIKELY, POSSIBLE, LIKELY = range(3)  # that a file holds the answer to the exercise

DEFINITION = re.compile(r"^[ \t]*def +(\w+) *\(\s*(\w*)", re.MULTILINE)
IMPORT = re.compile(r"^[ \t]*(?:from +\.?(\w+)[\w.]* +import|import +([\w., ]+))", re.MULTILINE)
FILE_NAME = re.compile(r"""['"]([^'"\n\\\0]{1,200}\.\w{1,8})\\?['"]""")
WORLD_PARAMETERS = ("env", "environment", "p", "mdp")
METHOD_WORDS = re.compile(r"learn|sarsa|td|mc|monte|dyna|iteration|eval|predict|control|double")


class Skim(NamedTuple):
    promise: int
    imports: frozenset[str]  # modules that are neither Python's own nor installed
    mentions: frozenset[str]  # text that looks like a file's name


def is_code(name: str) -> bool:
    return name.lower().endswith(CODE)


def skim(path: Path, names: Names) -> Skim:
    text = ""
    with contextlib.suppress(OSError), path.open("rb") as file:
        text = file.read(MOST_SKIMMED).decode("utf-8-sig", "replace").replace("\r", "\n")
    mentions = frozenset(FILE_NAME.findall(text))
    if path.suffix.lower() == ".ipynb":  # near enough to its code, whatever state the JSON is in
        text = re.sub(r'\\n",\s*"|\\n|"', "\n", text)
    modules = {
        module
        for found in IMPORT.findall(text)
        for module in re.findall(r"(?:^|,) *(\w+)", "".join(found))
    }
    imports = frozenset(module for module in modules if not _is_installed(module))
    return Skim(_promise(DEFINITION.findall(text), names), imports, mentions)


def _promise(definitions: list[tuple[str, str]], names: Names) -> int:
    roles = {names.role(METHOD, name) for name, first in definitions if first == "self"}
    functions = [name.lower() for name, first in definitions if first.lower() in WORLD_PARAMETERS]
    acts = roles & {"sample_action", "predict_action"}
    if (acts and "update" in roles) or any(map(METHOD_WORDS.search, functions)):
        return LIKELY
    return POSSIBLE if functions or acts or "update" in roles else UNLIKELY


@cache
def _is_installed(module: str) -> bool:
    if module in sys.stdlib_module_names:
        return True
    with contextlib.suppress(ImportError, ValueError):
        found = importlib.util.find_spec(module)  # a name without dots is not imported
        return module == "snaketd" or bool(found and "-packages" in (found.origin or ""))
    return False

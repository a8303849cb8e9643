"""Hints that give the correct TOML for Python code or other text pasted into a world file."""

import ast
import re
import unicodedata
import warnings
from collections.abc import Mapping
from typing import Any

from snaketd.errors import InputError
from snaketd.worlds.toml_format import format_toml_key, format_toml_value

MAX_STATEMENT_LINES = 250
MAX_EXAMPLE_LENGTH = 70
ASSIGNMENT_PATTERN = re.compile(r"\s*\w+\s*=")
UNICODE_SPACE_PATTERN = re.compile(r"[\u00a0\u2000-\u200b\u202f\u205f\u3000\ufeff]")
STRING_OR_COMMENT_PATTERN = re.compile(r"""'[^']*'|"[^"]*"|#.*""")
FRACTION_PATTERN = r"\d+(?:\.\d*)?\s*/\s*\d+(?:\.\d*)?"

# The pattern of a mistake within a line, and the template of its hint. The first match is used.
SYNTAX_HINTS = (
    (r"\bgym(nasium)?\.make\(", "name such a world as gym:FrozenLake-v1,is_slippery=False"),
    (rf"(\w+)\s*=\s*({FRACTION_PATTERN})", r'a fraction goes in quotes: \1 = "\2"'),
    (r"(\w+)\s*=\s*True\b", r"write \1 = true"),
    (r"(\w+)\s*=\s*False\b", r"write \1 = false"),
    (r"(\w+)\s*=\s*(-?)(\.\d+)", r"write \1 = \g<2>0\3"),
    (r"""(?:^|[{,])\s*["']?(\w+)["']?\s*:""", r"write \1 = in place of \1:"),
    (r"""^\s*\[states\.([^]"']*[^]"'A-Za-z0-9_-][^]"']*)]""", r'write [states."\1"]'),
    (r"""(\w+)\s*=\s*(?!true|false)([^\W\d][\w -]*?)\s*(?:[,}#]|$)""", r'write \1 = "\2"'),
)
BARE_KEY_PATTERN = re.compile(r"""\s*([^\s"'=\[{#][^"'={]*?)\s*=""")


def find_toml_hint(text: str, error_message: str) -> str:
    """Return advice on fixing the syntax error in the TOML `text`, or "" if none is known.

    `error_message` is tomllib's message, which gives the line number.
    """
    lines = text.split("\n")
    line_match = re.search(r"\(at line (\d+),", error_message)
    line_index = int(line_match[1]) - 1 if line_match else len(text.rstrip().split("\n")) - 1
    if artifact_hint := _find_paste_artifact_hint(lines[line_index]):
        return f"line {line_index + 1}: {artifact_hint}"
    if "Cannot overwrite" in error_message or "twice" in error_message:
        return f"line {line_index + 1}: this name is given twice"
    hint = _find_statement_hint(lines, line_index) or _find_line_hint(lines[line_index][:500])
    return f"line {line_index + 1}: {hint}" if hint else ""


def _find_paste_artifact_hint(line: str) -> str:
    """Return a hint for a Markdown fence, a lone CR or a Unicode space in `line`, or else ""."""
    if line.lstrip().startswith(("```", "~~~")):
        return f"remove the Markdown fence, the lines that start with {line.lstrip()[:3]}"
    if "\r" in line.removesuffix("\r"):
        return "a line ends in CR alone; save the file with LF or CRLF line ends"
    if match := UNICODE_SPACE_PATTERN.search(STRING_OR_COMMENT_PATTERN.sub("", line[:2000])):
        name = unicodedata.name(match[0]).lower()
        return f"there is a {name} (U+{ord(match[0]):04X}); replace each with a plain space"
    return ""


def reject_unsupported_keys(config: Mapping[str, Any]) -> None:
    """Raise InputError with a hint if `config` has a known mistake that is valid TOML.

    The mistakes are FrozenLake's keywords, such as `desc`, and `ladders` or `snakes` given as a
    table.
    """
    for key, value in config.items():
        if hint := _find_unsupported_key_hint(key, value):
            raise InputError(hint)


def _find_unsupported_key_hint(key: str, value: object) -> str:
    if key == "desc":
        map_example = _format_example(
            "map", value if isinstance(value, list | tuple) else ["SF", "HG"]
        )
        return f"desc is written {map_example}; snaketd new lake gives the rest of FrozenLake"
    if key == "is_slippery":
        return "is_slippery is written " + ('slip = "2/3"' if value else "slip = 0")
    if key == "map_name":
        return "map_name is not a key; start from snaketd new lake, or snaketd new lake8"
    if key in ("ladders", "snakes") and isinstance(value, dict):
        pairs = [[_parse_square(start), end] for start, end in value.items()]
        return f"write {_format_example(key, pairs)}"
    return ""


def _parse_square(name: object) -> object:
    return int(name) if isinstance(name, str) and name.isdecimal() and len(name) < 10 else name


def _find_statement_hint(lines: list[str], line_index: int) -> str:
    """Return a hint on writing the Python assignment at `lines[line_index]` as TOML.

    The assignment may span several lines. Return "" if there is none.
    """
    preceding_indices = range(line_index, max(-1, line_index - MAX_STATEMENT_LINES), -1)
    start_index = next(
        (index for index in preceding_indices if ASSIGNMENT_PATTERN.match(lines[index])), None
    )
    if start_index is None:
        return ""
    for end_index in range(start_index, min(len(lines), start_index + MAX_STATEMENT_LINES)):
        if values := _parse_python_assignments("\n".join(lines[start_index : end_index + 1])):
            break
    if not values or end_index < line_index:
        return ""
    if hint := next(
        filter(None, (_find_unsupported_key_hint(*pair) for pair in values.items())), ""
    ):
        return hint
    key, value = next(iter(values.items()))
    if len(values) > 1:
        return "give each key a line of its own"
    if value is None:
        return f"leave out {key} in place of None"
    if _has_outcome_tuples(value):
        return 'an outcome is written { p = 0.5, to = "name", reward = 1 }'
    if isinstance(value, dict) and all(isinstance(item, int) for item in value):
        return "write ladders = [[3, 22]] and snakes = [[27, 1]]; snaketd.from_table takes a P"
    return f"write {_format_example(key, value)}"


def _has_outcome_tuples(value: object) -> bool:
    """Return whether `value` looks like `[(probability, "state", ...), ...]`."""
    return isinstance(value, list) and any(
        isinstance(item, tuple) and any(isinstance(part, str) for part in item) for item in value
    )


def _parse_python_assignments(statement: str) -> dict[str, object]:
    """Parse `key=literal, ...` without executing it. Return {} if `statement` is not that."""
    if len(statement) > 50_000:
        return {}
    try:
        with warnings.catch_warnings(action="ignore"):
            call = ast.parse(f"dict({statement}\n)", mode="eval").body
        keywords = call.keywords if isinstance(call, ast.Call) else []
        return {str(keyword.arg): ast.literal_eval(keyword.value) for keyword in keywords}
    except SyntaxError, ValueError, TypeError, RecursionError, MemoryError:
        return {}


def _format_example(key: str, value: object) -> str:
    text = f"{key[:40]} = {format_toml_value(value)}"
    return text if len(text) <= MAX_EXAMPLE_LENGTH else f"{text[:MAX_EXAMPLE_LENGTH]} ..."


def _find_line_hint(line: str) -> str:
    """Return a hint for a mistake in `line`: a match of `SYNTAX_HINTS`, or an unquoted key.

    Return "" if there is neither.
    """
    for pattern, template in SYNTAX_HINTS:
        if match := re.search(pattern, line):
            return match.expand(template)
    key_match = BARE_KEY_PATTERN.match(line)
    if key_match and format_toml_key(key_match[1]) != key_match[1]:
        return f"such a name goes in quotes: {format_toml_key(key_match[1])} ="
    return ""

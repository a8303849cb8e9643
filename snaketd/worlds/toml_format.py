"""The formatting of keys and values as TOML."""

import json
import re
from collections.abc import Mapping


def format_toml_pairs(entries: Mapping[str, object]) -> list[str]:
    return [
        f"{format_toml_key(str(key))} = {format_toml_value(value)}"
        for key, value in entries.items()
    ]


def format_toml_key(key: str) -> str:
    """Return `key` bare if TOML allows it, or else quoted."""
    return key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else format_toml_value(key)


def format_toml_value(value: object) -> str:
    """Return `value` as inline TOML. A float without a fractional part becomes an integer."""
    if isinstance(value, str):
        escaped_chars = (
            char if char.isprintable() and char not in '"\\' else f"\\U{ord(char):08X}"
            for char in value
        )
        return f'"{"".join(escaped_chars)}"'
    if isinstance(value, dict):
        return f"{{ {', '.join(format_toml_pairs(value))} }}"
    if isinstance(value, list | tuple | set):
        return f"[{', '.join(map(format_toml_value, value))}]"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return json.dumps(value, default=str)

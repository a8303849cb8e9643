"""Updating an existing world file while keeping its comments and layout."""

import re
import tomllib
from collections import Counter
from collections.abc import MutableMapping
from typing import Any

lazy import tomlkit

from snaketd.worlds.world import World
from snaketd.worlds.world_file import create_unvalidated_world, to_toml

# Strings are matched too, since a map's walls are written with "#".
STRING_OR_COMMENT_PATTERN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?\'{3,5}|"(?:\\.|[^"\\])*"|\'[^\']*\'|(#[^\n]*)', re.DOTALL
)


def update_world_file(text: str, world: World) -> str:
    """Return `text`, the content of a world file, updated to describe `world`.

    Only the keys that differ are changed. A comment whose key or list entry is removed moves to the
    end. If `text` is not a valid world file, return newly generated TOML.
    """
    line_ending = "\r\n" if "\r\n" in text else "\n"
    text, new_text = re.sub(r"\r\n?", "\n", text), to_toml(world)
    try:
        document = tomlkit.parse(text)
        old_config = _normalize_config(document)
    except ValueError:
        return new_text
    new_document = tomlkit.parse(new_text)
    for key in set(document) - set(new_document):
        del document[key]
    _replace_changed_values(document, old_config, new_document)
    # A key that the file omits has a default, which may follow from a key that has just changed.
    _replace_changed_values(document, _normalize_config(document), new_document)
    updated_text = document.as_string()
    lost_comments = Counter(_find_comments(text)) - Counter(_find_comments(updated_text))
    lines = [*updated_text.rstrip("\n").split("\n"), *lost_comments.elements()]
    return line_ending.join(lines) + line_ending


def _normalize_config(document: tomlkit.TOMLDocument) -> dict[str, Any]:
    """Return the keys of the world in `document` as `to_toml` writes them, defaults included."""
    return tomllib.loads(to_toml(create_unvalidated_world(document.unwrap(), "")))


def _replace_changed_values(
    document: tomlkit.TOMLDocument, old_config: dict[str, Any], new_document: tomlkit.TOMLDocument
) -> None:
    """Copy into `document` the keys of `new_document` that differ from `old_config`."""
    for key, value in new_document.unwrap().items():
        if value != old_config.get(key):
            _replace_value(document, key, new_document.item(key))


def _replace_value(document: MutableMapping[str, Any], key: str, item: Any) -> None:
    """Set `document[key]` to `item`, keeping the comments of the old value."""
    old_item = document.get(key)
    if key in ("ladders", "snakes") and isinstance(old_item, list):
        # Edit the list in place, since each pair may have a comment.
        for index in reversed(range(len(old_item))):
            if old_item[index] not in item:
                del old_item[index]
        old_item.extend([pair for pair in item.unwrap() if pair not in old_item])
        return
    if old_item is not None and hasattr(item, "trivia"):  # drop the generated comment
        item.trivia.comment = item.trivia.comment_ws = ""
    document[key] = item


def _find_comments(text: str) -> list[str]:
    return [comment.rstrip() for comment in STRING_OR_COMMENT_PATTERN.findall(text) if comment]

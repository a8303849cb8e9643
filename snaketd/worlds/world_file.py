"""World files: the creation of a world from TOML keys, and its output as commented TOML."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
lazy import tomllib

from snaketd import validation
from snaketd.errors import InputError
from snaketd.files import read_text
from snaketd.worlds import toml_hints
from snaketd.worlds.spec import WorldSpec, get_world_types
from snaketd.worlds.toml_format import format_toml_key, format_toml_pairs, format_toml_value
from snaketd.worlds.world import World

MAX_FILE_BYTES = 10_000_000
MAX_TIME_LIMIT = 100_000
SUGGESTED_WORLD_TYPES = ("grid", "board", "mdp")


def create_world(config: Mapping[str, Any], name: str = "world", source: str = "") -> World:
    """Return the validated world of `config`. `name` is used if `config` has no name."""
    world = create_unvalidated_world(config, name, source)
    validate_termination(world)
    return world


def create_unvalidated_world(config: Mapping[str, Any], name: str, source: str = "") -> World:
    """Return the world of `config`, validating its keys but not that episodes can terminate."""
    return World(
        spec=_get_spec_class(config).from_dict(config),
        name=validation.validate_str("name", config.get("name", name), 255).strip() or name,
        description=validation.validate_str("description", config.get("description", ""), 2000),
        gamma=validation.validate_float("gamma", config.get("gamma", 1), 0, 1),
        source=source,
        time_limit=validation.validate_int(
            "time_limit", config.get("time_limit", 0), 0, MAX_TIME_LIMIT
        ),
    )


def apply_overrides(world: World, overrides: Mapping[str, Any]) -> World:
    """Return a copy of `world` with the world file keys of `overrides` replaced.

    The copy has no `source`, and is not checked by `validate_termination`.
    """
    return create_unvalidated_world({**world.to_dict(), **overrides}, world.name)


def _get_spec_class(config: Mapping[str, Any]) -> type[WorldSpec]:
    """Return the spec class that `config["kind"]` names, or that the other keys imply.

    The default is `BoardSpec`. Raise InputError if `config` is empty or its `kind` is unknown.
    """
    world_types = get_world_types()
    if not config:
        lines = (f'kind = "{name}"' for name in SUGGESTED_WORLD_TYPES)
        raise InputError(f"there are no keys; a world starts with {' or '.join(lines)}")
    if "kind" in config:
        return world_types[validation.validate_choice("kind", config["kind"], list(world_types))]
    implied_classes = [
        spec_class for spec_class in world_types.values() if spec_class.is_implied_by(config)
    ]
    return implied_classes[0] if implied_classes else world_types["board"]


def validate_termination(world: World) -> None:
    """Raise InputError if `world` has γ = 1 and no reachable terminal state.

    Also raise it, at any γ, if a scheduled change makes every terminal state unreachable.
    """
    if world.is_continuing and world.gamma == 1:
        reason = world.spec.explain_nontermination()
        raise InputError(
            f"no reachable terminal state: {reason}; for a continuing task, lower gamma below 1"
        )
    for step, phase in world.scheduled_changes:
        if phase.is_continuing and not world.is_continuing:
            reason = phase.spec.explain_nontermination()
            raise InputError(f"the change at step {step:,}: no reachable terminal state: {reason}")


def read_world_file(path: Path) -> World:
    """Return the world in the TOML file `path`. An InputError's message starts with the path."""
    text = read_text(path, MAX_FILE_BYTES)
    try:
        with _pause_gc():
            return create_world(_parse_toml(text), name=path.stem, source=str(path))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


@contextmanager
def _pause_gc() -> Iterator[None]:
    """Disable garbage collection within the block, to speed up the parsing of a large file."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _parse_toml(text: str) -> dict[str, Any]:
    """Parse `text`, or raise an InputError with a hint for the mistake if one is known."""
    if "\n" not in text.rstrip():
        text = text.replace("\r", "\n")  # classic Mac OS line endings
    try:
        config = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            toml_hints.find_toml_hint(text, str(error)) or f"not valid TOML: {error}"
        ) from None
    toml_hints.reject_unsupported_keys(config)
    return config


def to_toml(world: World) -> str:
    """Return the text of a world file for `world`, with explanatory comments."""
    spec = world.spec
    return "\n".join(format_toml_lines({"kind": spec.world_type, **world.to_dict()}, spec)) + "\n"


def format_toml_lines(config: Mapping[str, Any], spec: WorldSpec) -> list[str]:
    """Return `config` as lines of TOML, with the comments and layout that `spec` declares."""
    lines: list[str] = []
    sections: list[str] = []  # tables come last, since one would absorb any keys after it
    for key, value in config.items():
        comment = spec.key_comments.get(key)
        if key in spec.section_keys:
            for name, entries in value.items():
                sections += ["", f"[{key}.{format_toml_key(name)}]", *format_toml_pairs(entries)]
        elif isinstance(value, dict):
            sections += ["", _append_comment(f"[{key}]", comment), *format_toml_pairs(value)]
        elif key == "changes":
            for change in value:
                sections += ["", f"[[{key}]]", *format_toml_lines(change, spec)]
        else:
            value_text = (
                f'"""\n{value}"""' if key in spec.multiline_keys else format_toml_value(value)
            )
            lines.append(_append_comment(f"{key} = {value_text}", comment))
    return lines + sections


def _append_comment(line: str, comment: str | None) -> str:
    padding = " " * max(2, 24 - len(line.splitlines()[-1]))
    return f"{line}{padding}# {comment}" if comment else line

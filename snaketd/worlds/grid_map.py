"""The parsing and formatting of a grid's map and of its custom tiles.

A cell is a letter, or a number that is the reward of an exit. A custom tile is a letter defined
under `[tiles]`, whose cells give a reward, terminate the episode or jump.
"""

import re
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple, Self

from snaketd import validation
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import MAX_STATES, validate_table_size

START, GOAL, FLOOR, WALL, CLIFF, HOLE = "SG.#CH"
CELL_BY_LETTER = {**{letter: letter for letter in "SG.#CH"}, "F": FLOOR, "_": FLOOR}
LEGEND = "S start, G goal, . _ or F floor, # wall, C cliff, H hole"
NUMBER_PATTERN = re.compile(r"[-+]?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?", re.IGNORECASE)
EXAMPLE_ROWS = ("_ _ _ 1", "_ # _ -1", "S _ _ _")
MAX_EXAMPLE_LENGTH = 90
CUSTOM_TILE_LETTERS = tuple(letter for letter in ascii_uppercase if letter not in CELL_BY_LETTER)
TILE_EXAMPLE = "M = { reward = -5 }"


@dataclass(frozen=True)
class GridMap:
    """An immutable rectangle of cells."""

    cells: tuple[str, ...]  # in row-major order
    width: int

    @classmethod
    def parse(cls, raw_map: object, custom_letters: Collection[str] = ()) -> Self:
        """Parse text or a list of rows, ignoring indentation, spacing and letter case.

        Error messages count rows and columns from 1.
        """
        lines = _split_map_lines(raw_map)
        cell_count = sum(len(_split_cells(token)) for line in lines for token in line.split())
        validate_table_size(cell_count, 1, 1)
        rows: list[list[str]] = []
        for row_number, line in enumerate(lines, 1):
            row: list[str] = []
            try:
                for token in line.split():
                    for cell in _split_cells(token):
                        row.append(_parse_cell(cell, token, custom_letters))
            except InputError as error:
                raise InputError(f"map row {row_number}, column {len(row) + 1}: {error}") from None
            if rows and len(row) != len(rows[0]):
                raise InputError(
                    f"map row {row_number}, column {min(len(row), len(rows[0])) + 1}: ragged rows; "
                    f"this one has {len(row)} cells and row 1 has {len(rows[0])}"
                    + _format_space_hint(lines)
                )
            rows.append(row)
        return cls(tuple(cell for row in rows for cell in row), len(rows[0]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells) // self.width, self.width

    @property
    def rows(self) -> list[tuple[str, ...]]:
        row_starts = range(0, len(self.cells), self.width)
        return [self.cells[row_start : row_start + self.width] for row_start in row_starts]

    def to_text(self) -> str:
        """Return the map as text, with spaces between cells only if it has exits."""
        if not any(map(is_exit, set(self.cells))):
            return "".join("".join(row) + "\n" for row in self.rows)
        cell_width = max(map(len, self.cells))
        return "".join(" ".join(cell.rjust(cell_width) for cell in row) + "\n" for row in self.rows)

    def format_location(self, state: int) -> str:
        """Return the row and column of `state` for an error message, counted from 1."""
        row, column = divmod(state, self.width)
        return f"row {row + 1}, column {column + 1}"

    def replace_cell(self, state: int, cell: str) -> Self:
        """Return a copy with `cell` at `state`."""
        return type(self)((*self.cells[:state], cell, *self.cells[state + 1 :]), self.width)

    def resize(self, height: int, width: int) -> Self:
        """Return a resized copy, cropped or padded with floor at the bottom and the right."""
        validate_table_size(height * width, 1, 1)
        rows = [*self.rows, *[()] * height][:height]
        cells = (cell for row in rows for cell in (*row, *FLOOR * width)[:width])
        return type(self)(tuple(cells), width)


def is_exit(cell: str) -> bool:
    return cell[-1].isdigit()


def format_exit_cell(reward: float) -> str:
    return repr(reward + 0.0).removesuffix(".0")


def _split_map_lines(raw_map: object) -> list[str]:
    """Return the normalized, nonblank lines of `raw_map`.

    Raise InputError with a corrected example if the map is written in Python syntax.
    """
    if isinstance(raw_map, list) and any(isinstance(row, list) for row in raw_map):
        rows = (row if isinstance(row, list) else [row] for row in raw_map)
        row_texts = (" ".join(str(cell).strip() or "_" for cell in row) for row in rows)
        raise InputError(f"each row of the map is text, not a list; {_format_map_hint(row_texts)}")
    if isinstance(raw_map, list) and all(isinstance(line, str) for line in raw_map):
        raw_map = "\n".join(raw_map)
    # NFKC converts full-width letters, and the ellipsis that editors substitute for three dots.
    text = unicodedata.normalize("NFKC", validation.validate_str("map", raw_map, 100 * MAX_STATES))
    if text.lstrip().startswith(("[", "(", '"', "'")):
        raise InputError(
            "map row 1, column 1: a map has no brackets, quotes or commas inside it; "
            + _format_map_hint(_parse_python_rows(text[: 20 * MAX_EXAMPLE_LENGTH]))
        )
    lines = [line for line in re.sub("[−–]", "-", text).splitlines() if line.strip()]
    if not lines:
        raise InputError("the map is empty")
    return lines


def _split_cells(token: str) -> Sequence[str]:
    """Return the cells of `token`: one if it is a number, otherwise one per character."""
    return [token] if NUMBER_PATTERN.fullmatch(token) else token


def _parse_cell(cell_text: str, token: str, custom_letters: Collection[str]) -> str:
    """Return the canonical form of `cell_text`, or raise InputError if it is not a valid cell.

    `token` is the whitespace-delimited part of the map row that contains `cell_text`.
    """
    letter = cell_text.upper() if cell_text.isascii() else cell_text
    if letter in custom_letters:
        return letter
    if letter in CELL_BY_LETTER:
        return CELL_BY_LETTER[letter]
    if NUMBER_PATTERN.fullmatch(token):
        return format_exit_cell(validation.validate_float("an exit", float(token)))
    if cell_text in "+-0123456789" and re.search("[0-9]", token):
        raise InputError(
            f'an exit has spaces around it, as in "S _ _ -1", unlike {quote_value(token)}'
        )
    hint = f"; [tiles] can add {letter}" if letter.isascii() and letter.isalpha() else ""
    raise InputError(f"unknown letter {quote_value(cell_text)} ({LEGEND}){hint}")


def _format_space_hint(lines: list[str]) -> str:
    """Return an error message suffix if the map `lines` seem to use spaces as floor, else ""."""
    lines = textwrap.dedent("\n".join(lines)).splitlines()
    width = max(map(len, lines))
    if not any(" " in line for line in lines) or all(map(_is_space_separated, lines)):
        return ""
    if any(character.isdigit() for line in lines for character in line):
        return "; a space is not a cell, so write floor as _"
    filled_lines = (line.ljust(width).replace(" ", "_") for line in lines)
    return f"; a space is not floor, so {_format_map_hint(filled_lines)}"


def _is_space_separated(line: str) -> bool:
    """Return whether single spaces separate all the cells of `line`."""
    return all(len(_split_cells(token)) == 1 for token in line.rstrip().split(" "))


def _parse_python_rows(text: str) -> list[str]:
    """Extract map rows from the source text of a Python list of lists or of strings."""
    inner_lists = re.findall(r"\[([^][]*)\]", text) if text.count("[") > 1 else []
    rows = [
        " ".join(cell.strip().strip("'\"").strip() or "_" for cell in row.rstrip(", ").split(","))
        for row in inner_lists
    ]
    return rows or [row.replace(" ", "_") for row in re.findall(r"[\"']([^\"',]+)[\"']", text)]


def _format_map_hint(rows: Iterable[str]) -> str:
    """Return a hint that shows `rows` as TOML, or an example if they are long or unprintable."""
    rows_text = '", "'.join(rows)
    if rows_text and len(rows_text) <= MAX_EXAMPLE_LENGTH and rows_text.isprintable():
        return f'write map = ["{rows_text}"]'
    return 'write it like map = ["{}"]'.format('", "'.join(EXAMPLE_ROWS))


class CustomTile(NamedTuple):
    """A user-defined cell type, declared as a letter under `[tiles]` in a world file."""

    reward: float | None = None  # given on entry, or on leaving a jump; None means step_reward
    ends: bool = False  # whether entry terminates the episode
    to: tuple[int, int] | None = None  # the (row, column), from 0, to which every action jumps

    def to_dict(self) -> dict[str, Any]:
        return {
            **({"to": list(self.to)} if self.to else {}),
            **({} if self.reward is None else {"reward": self.reward}),
            **({"ends": True} if self.ends else {}),
        }

    def validate_jump_target(self, letter: str, grid_map: GridMap) -> None:
        """Raise InputError if the tile jumps off `grid_map` or into a wall."""
        if self.to is None:
            return
        (row, column), (height, width) = self.to, grid_map.shape
        jump_text = f"tile {letter} jumps to [{row}, {column}]"
        if row >= height or column >= width:
            last_position = f"[{height - 1}, {width - 1}]"
            raise InputError(f"{jump_text}, off the map, which runs from [0, 0] to {last_position}")
        if grid_map.cells[target := row * width + column] == WALL:
            raise InputError(
                f"{jump_text}, which counts from 0: the wall at {grid_map.format_location(target)}"
            )


def parse_tiles(table: object) -> dict[str, CustomTile]:
    """Validate the `[tiles]` table, and return its tiles sorted by letter."""
    tiles: dict[str, CustomTile] = {}
    config_by_name = validation.validate_dict("tiles", table, f"[tiles] with {TILE_EXAMPLE}")
    for name, config in config_by_name.items():
        if not isinstance(config, Mapping):
            raise InputError(
                f"{quote_value(name)} is under [tiles], so it must look like {TILE_EXAMPLE}; "
                "other keys go above [tiles]"
            )
        letter = parse_tile_letter(name)
        if letter in tiles:
            raise InputError(f"tile {letter} is given twice; letter case makes no difference")
        try:
            tiles[letter] = _parse_tile(config)
        except InputError as error:
            raise InputError(f"tile {letter}: {error}") from None
    return dict(sorted(tiles.items()))


def parse_tile_letter(name: str) -> str:
    letter = name.strip().upper()
    if letter not in CUSTOM_TILE_LETTERS:
        raise InputError(
            "a tile is one letter from A to Z, other than C, F, G, H and S, "
            f"not {quote_value(name)}"
        )
    return letter


def _parse_tile(config: Mapping[str, Any]) -> CustomTile:
    validation.validate_keys(config, ("reward", "ends", "to"))
    reward = validation.validate_float("reward", config["reward"]) if "reward" in config else None
    is_terminal = validation.validate_bool("ends", config.get("ends", False))
    if "to" not in config:
        return CustomTile(reward, is_terminal)
    if is_terminal:
        raise InputError("a tile either jumps or ends the episode, not both")
    position = validation.validate_list("to", config["to"], "[4, 1]")
    if len(position) != 2:
        raise InputError(f"to must be [row, column], counted from 0, not {quote_value(position)}")
    row, column = (
        validation.validate_int("to", coordinate, 0, MAX_STATES) for coordinate in position
    )
    return CustomTile(reward, to=(row, column))

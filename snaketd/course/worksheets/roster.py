"""Parsing of a class list: plain text, Markdown or a spreadsheet's CSV export."""

import csv
import io
import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from snaketd.errors import InputError, quote_value
from snaketd.files import read_text
from snaketd.student_names import create_name_key, sanitize_name

MAX_STUDENT_COUNT, MAX_NAME_LENGTH, MAX_ROSTER_BYTES = 2000, 120, 5_000_000
MAX_HEADER_SEARCH_ROWS = 10
# Column headings in order of priority, in lower case and without spaces or punctuation.
HEADINGS_BY_ROLE = {
    "name": "fullname studentname name names displayname student students 姓名 学生姓名",
    "first": "firstname firstnames givenname givennames forename first vorname prénom 名",
    "last": "lastname surname familyname last nachname nom 姓",
    "id": "studentid studentnumber studentno idnumber sisuserid id matrikelnummer 学号 userid "
    "username email emailaddress",
}
MARKDOWN_DECORATION = re.compile(r"\s*(```.*|~~~.*|#+ +[^\s,;|][^\t,;]*|[-=_*|: ]{3,})\s*")
LIST_MARKER = re.compile(r"^ *([-*+•]|\d+[.)]) +(?=\w)")
NAME_SUFFIX = re.compile(r"(?i:[js]n?r|ph\.?d|esq)\.?|II|III|IV")
TITLE_PATTERN = re.compile(
    r"\d|:|名单|班|\b(class|course|group|learning|list|roster|section|seminar|students|tutorial)\b",
    re.IGNORECASE,
)
MISSING_HEADER_HINT = (
    "add a first row that names the columns, such as name, or first name and last name"
)

NumberedRows = list[tuple[int, list[str]]]  # (line number, cells) of each non-blank row


class StudentEntry(NamedTuple):
    """One row of a class list."""

    line_number: int
    name: str
    student_id: str = ""


class Roster(NamedTuple):
    """A parsed class list."""

    names: list[str]
    warnings: list[str]  # about duplicate names


def read_roster(path: Path) -> Roster:
    """Read the class list at `path`. Raises InputError if it is invalid or ambiguous."""
    text = read_text(path, MAX_ROSTER_BYTES)
    try:
        if "\0" in text:
            raise InputError("not UTF-8 text; save it with the encoding UTF-8")
        text = re.sub(r"\Asep=.\s*?\n", "\n", text)  # Excel's delimiter declaration
        return _disambiguate_names(_parse_students(_strip_markdown(text)))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_rows(text: str, delimiter: str) -> NumberedRows:
    # Not strict, since the wrong delimiters are tried too.
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        return [(reader.line_num, row) for row in reader if any(map(sanitize_name, row))]
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}") from None


def _drop_redundant_name_part(parts: list[str]) -> list[str]:
    """Drop one of two name `parts` if its words are a proper subset of the other's.

    Next to a surname column, a column headed "name" may hold the first name or the full name.
    """
    for part, other_part in zip(parts, parts[::-1], strict=True):
        if {*re.findall(r"\w+", other_part)} < {*re.findall(r"\w+", part)}:
            return [part]
    return parts


def _check_quotes(text: str, delimiter: str) -> None:
    """Raise InputError for an unclosed quote, which would consume all the following rows."""
    _, row = _parse_rows(f"{text}\nlast", delimiter)[-1]
    if row != ["last"]:
        raise InputError(f"unclosed quote in the row that starts {quote_value(row[0])}")


def _get_row_width(row: list[str]) -> int:
    """Return the number of cells in `row`, ignoring trailing blank cells."""
    return max(position for position, cell in enumerate(row, 1) if sanitize_name(cell))


def _find_columns(row: list[str]) -> dict[str, int]:
    """Return the column index of each key of `HEADINGS_BY_ROLE` that has a heading in `row`.

    Raises InputError if a name heading occurs twice.
    """
    normalized_cells = [
        re.sub(r"[\W_]", "", create_name_key(cell).replace("#", "number")) for cell in row
    ]
    columns = {}
    for role, headings in HEADINGS_BY_ROLE.items():
        matching_headings = (heading for heading in headings.split() if heading in normalized_cells)
        if heading := next(matching_headings, None):
            if role != "id" and normalized_cells.count(heading) > 1:
                raise InputError(f"two columns are headed {quote_value(heading)}; rename one")
            columns[role] = normalized_cells.index(heading)
    return columns


def _parse_students(text: str) -> list[StudentEntry]:
    """Detect the delimiter and the header of `text`, and return its students."""
    rows_by_delimiter = {delimiter: _parse_rows(text, delimiter) for delimiter in "\t;,"}
    header_candidates = [
        (columns, rows[index:])
        for rows in rows_by_delimiter.values()
        for index, (_, row) in enumerate(rows[:MAX_HEADER_SEARCH_ROWS])
        if (columns := _find_columns(row)) and (index == 0 or len(columns) > 1 or "name" in columns)
    ]
    if not header_candidates:
        cells = _parse_single_column(rows_by_delimiter)
        _check_no_title(cells)
        return _build_name_entries(cells)
    # Prefer the header with the most recognized columns, then the one with the most cells.
    columns, (header_row, *rows) = max(
        header_candidates, key=lambda candidate: (len(candidate[0]), len(candidate[1][0][1]))
    )
    header_line_number, header = header_row
    if len(header) == 1:
        line_numbers = (line_number for line_number, _ in rows_by_delimiter["\t"])
        first_line_number = min(line_numbers, default=header_line_number)
        if first_line_number < header_line_number:
            raise InputError(
                f"line {header_line_number} looks like a header, but line {first_line_number} "
                "comes before it; delete the header or the lines above it"
            )
        return _build_name_entries(_parse_single_column(rows_by_delimiter, header_line_number))
    name_columns = _find_name_columns(columns, header)
    delimiter = next(key for key, value in rows_by_delimiter.items() if header_row in value)
    _check_quotes(text, delimiter)
    return _parse_table(header, rows, columns, name_columns)


def _build_name_entries(cells: list[tuple[int, str]]) -> list[StudentEntry]:
    return [
        StudentEntry(line_number, _build_name(line_number, [cell])) for line_number, cell in cells
    ]


def _parse_table(
    header: list[str], rows: NumberedRows, columns: dict[str, int], name_columns: list[int]
) -> list[StudentEntry]:
    """Return the students in the `rows` below a `header` with several columns."""
    students = []
    for line_number, row in rows:
        row = _join_suffixes(row) if _get_row_width(row) > len(header) else row
        if _get_row_width(row) > len(header):
            raise InputError(
                f"line {line_number} has more cells than the header; "
                "put a name with a comma in quotes"
            )
        if _find_columns(row) == columns:  # concatenated lists repeat their header
            continue
        cells = dict(enumerate(row))
        name_parts = [cells.get(index, "") for index in name_columns]
        if columns.get("name") in name_columns:
            name_parts = _drop_redundant_name_part(name_parts)
        name = _build_name(line_number, name_parts)
        if name != "Points Possible":  # the second row of a Canvas gradebook
            student_id = sanitize_name(cells.get(columns.get("id", -1), ""))
            students.append(StudentEntry(line_number, name, student_id))
    has_letters = any(_has_letter(student.name) for student in students)
    if students and _get_row_width(header) > 1 and not has_letters:
        heading = quote_value(header[name_columns[0]])
        raise InputError(f"the column {heading} holds numbers; give the names the heading 'name'")
    return students


def _has_letter(text: str) -> bool:
    return any(map(str.isalpha, text))


def _strip_markdown(text: str) -> str:
    """Remove Markdown fences, headings, rules and list markers; make tables tab-separated.

    A removed line is left blank, so line numbers do not change.
    """
    lines = []
    for line in re.split(r"\r\n?|\n", text):
        if MARKDOWN_DECORATION.fullmatch(line):
            line = ""
        elif line.lstrip().startswith("|"):
            line = line.strip().removeprefix("|").removesuffix("|").replace("|", "\t")
        lines.append(LIST_MARKER.sub("", line))
    return "\n".join(lines)


def _join_suffixes(row: list[str]) -> list[str]:
    """Return `row` with each suffix cell, such as "Jr.", joined to the cell before it."""
    cells = row[:1]
    for cell in row[1:]:
        if NAME_SUFFIX.fullmatch(cell.strip()):
            cells[-1] += f", {cell}"
        else:
            cells.append(cell)
    return cells


def _check_no_title(cells: list[tuple[int, str]]) -> None:
    """Raise InputError if the first line of a list without a header looks like a title."""
    if len(cells) < 2:
        return
    (line_number, first_cell), *other_cells = cells
    second_line, last_line = other_cells[0][0], other_cells[-1][0]
    others_are_adjacent = len(other_cells) > 1 and last_line - second_line == len(other_cells) - 1
    is_separated = second_line > line_number + 1 and others_are_adjacent
    last_cell = other_cells[-1][1]
    matches_title_pattern = TITLE_PATTERN.search(first_cell) and not TITLE_PATTERN.search(last_cell)
    if is_separated or matches_title_pattern:
        raise InputError(
            f"line {line_number}, {quote_value(first_cell)}, looks like a title; delete it, "
            "or if it is a student, add a first row that says name"
        )


def _find_name_columns(columns: dict[str, int], header: list[str]) -> list[int]:
    """Return the indices of the columns that make up a student's name, in reading order."""
    for roles in (("first", "last"), ("name", "last"), ("first", "name"), ("name",)):
        if all(role in columns for role in roles):
            return [columns[role] for role in roles]
    if _get_row_width(header) == 1:
        return [0]
    headings = quote_value(", ".join(header), 60)
    raise InputError(f"which of {headings} is the name? Head it name, or first name and last name")


def _parse_single_column(
    rows_by_delimiter: dict[str, NumberedRows], header_line_number: int = 0
) -> list[tuple[int, str]]:
    """Return the (line number, cell) pairs below the header of a one-column list.

    Under a header, a comma is part of a name. Without one (`header_line_number` is 0), a comma
    could separate two columns, so it raises InputError.
    """
    cells = {line_number: "".join(row).strip(",; ") for line_number, row in rows_by_delimiter["\t"]}
    for delimiter, rows in rows_by_delimiter.items():
        for line_number, row in rows:
            has_multiple_columns = (
                line_number > header_line_number
                and sum(bool(sanitize_name(cell)) for cell in _join_suffixes(row)) > 1
            )
            if has_multiple_columns and (delimiter != "," or not header_line_number):
                raise InputError(f"line {line_number} has several columns; {MISSING_HEADER_HINT}")
    return [
        (line_number, cell)
        for line_number, cell in cells.items()
        if line_number > header_line_number and cell.strip(',;"')
    ]


def _build_name(line_number: int, parts: list[str]) -> str:
    """Join `parts` into a name. Raises InputError if the name is empty, too long or multi-line."""
    name = sanitize_name(" ".join(parts))
    if not name:
        raise InputError(f"line {line_number} has no name; fill it in or delete the row")
    if len(name) > MAX_NAME_LENGTH or any(re.search(r"\S\s*[\r\n]\s*\S", part) for part in parts):
        raise InputError(
            f"the name that ends on line {line_number} has several lines or over {MAX_NAME_LENGTH} "
            "characters; check for an unclosed quote"
        )
    return name


def _disambiguate_names(students: list[StudentEntry]) -> Roster:
    """Merge duplicate rows, and append the student ID to a name that several students share.

    Raises InputError if a repeated name has no ID, or if the number of students is out of range.
    """
    if not 0 < len(students) <= MAX_STUDENT_COUNT:
        raise InputError(
            f"the file lists {len(students):,} students; give 1 to {MAX_STUDENT_COUNT:,}"
        )
    students_by_name = defaultdict(list)
    for line_number, name, student_id in students:
        students_by_name[create_name_key(name)].append((line_number, student_id))
    names: dict[str, str] = {}
    warnings = []
    for line_number, name, student_id in students:
        line_numbers, student_ids = zip(*students_by_name[create_name_key(name)], strict=True)
        if len(line_numbers) > 1 and not all(student_ids):
            raise InputError(
                f"lines {line_numbers[0]} and {line_numbers[1]} are both {quote_value(name)}; "
                "delete one, or tell them apart in a column headed id"
            )
        label = f"{name} ({student_id})" if len(set(student_ids)) > 1 else name
        if create_name_key(label) in names:
            warnings.append(f"Line {line_number} repeats {label}, who gets one sheet.")
        elif label != name:
            warnings.append(f"{label} shares a name, so the id is part of it.")
        names.setdefault(create_name_key(label), label)
    return Roster(list(names.values()), warnings)

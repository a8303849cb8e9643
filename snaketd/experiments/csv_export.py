"""Export of reports as tidy CSV."""

import csv
import io
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from snaketd.experiments.report import Report
from snaketd.formatting import sanitize_text

CSV_HEADER_PREFIXES = (b"world,method,", b"world,target,", b"world,figure,")


def format_reports_as_csv(reports: list[Report]) -> str:
    """Return the CSV rows of all `reports` as text.

    If there are several reports, a first column, `part`, has each row's report number, from 1.
    """
    first_rows = [next(report.iter_csv_rows(), {}) for report in reports]
    columns = list(dict.fromkeys(name for row in first_rows for name in row))
    if len(reports) == 1:
        return format_rows_as_csv(columns, reports[0].iter_csv_rows())
    rows = (
        {"part": part_number, **row}
        for part_number, report in enumerate(reports, 1)
        for row in report.iter_csv_rows()
    )
    return format_rows_as_csv(["part", *columns], rows)


def format_rows_as_csv(columns: Sequence[str], rows: Iterable[dict[str, Any]]) -> str:
    buffer = io.StringIO()
    writer = csv.DictWriter(buffer, columns, lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: _sanitize_cell(value) for name, value in row.items()} for row in rows)
    return buffer.getvalue()


def is_exported_csv(path: Path) -> bool:
    """Return whether the file at `path` starts with the header of an experiment's CSV export."""
    with path.open("rb") as file:
        return file.read(40).removeprefix(b"part,").startswith(CSV_HEADER_PREFIXES)


def _sanitize_cell(value: object) -> object:
    """Return `value` as a safe CSV cell.

    A non-finite float becomes "". Text is sanitized, and prefixed with an apostrophe if a
    spreadsheet would run it as a formula.
    """
    if isinstance(value, float):
        return value if math.isfinite(value) else ""
    if isinstance(value, str):
        text = sanitize_text(value)
        is_formula = text.lstrip().startswith(("=", "+", "-", "@")) and not _is_number(text)
        return f"'{text}" if is_formula else text
    return value


def _is_number(text: str) -> bool:
    return text.removeprefix("-").replace(".", "", 1).isdecimal()

"""Export of a report in the format given by the file's suffix."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from snaketd import files
from snaketd.errors import InputError, quote_value
from snaketd.experiments.csv_export import format_reports_as_csv
from snaketd.experiments.report import Report
from snaketd.files import write_atomically
from snaketd.rendering.figures.export import IMAGE_SUFFIXES, save_charts, validate_image_path


def create_exporter(report: Report, path: Path) -> Callable[[], str | None]:
    """Return a function that writes `report` to `path` and may return a notice for the user.

    An unsupported suffix raises `InputError` here, before anything is written.
    """
    suffix = path.suffix.lower()
    if suffix in IMAGE_SUFFIXES:
        validate_image_path(path)
        return partial(save_charts, path, [report])
    serializers = {
        ".json": lambda: files.format_strict_json(report.build_json_data()),
        ".csv": lambda: format_reports_as_csv([report]),
    }
    if suffix not in serializers:
        suffixes = ", ".join([*serializers, *IMAGE_SUFFIXES])
        raise InputError(f"file must end in {suffixes}, got {quote_value(path.name)}")
    return lambda: write_atomically(path, serializers[suffix]().encode())

"""Writing of worksheets and their key to a directory, leaving its other files intact."""

import re
from pathlib import Path

from snaketd.errors import InputError
from snaketd.files import (
    MAX_GENERATED_FILE_BYTES,
    ChecksumFooter,
    check_replaceable,
    read_bytes,
    write_atomically,
)
from snaketd.rendering.documents import DocumentPage, render_html, render_markdown
from snaketd.student_names import build_student_file_stem

CHECKSUM_FOOTER = ChecksumFooter("worksheet")


def write_worksheets(
    output_directory: Path, sheets: dict[str, DocumentPage], answer_keys: list[DocumentPage]
) -> list[Path]:
    """Write `sheets` (by student name) and the key as Markdown and HTML, and return the paths.

    Raises InputError before any write if a target file exists and is not as snaketd wrote it.
    Deletes the unmodified worksheets of students who are not in `sheets`.
    """
    students_directory = output_directory / "students"
    documents = {
        output_directory / "sheets": ("Worksheets", [*sheets.values()]),
        output_directory / "key": ("Key", answer_keys),
    }
    documents |= {
        students_directory / build_student_file_stem(name): (page.title, [page])
        for name, page in sheets.items()
    }
    files = {}
    for stem, (title, pages) in documents.items():
        files[stem.with_suffix(".md")] = render_markdown(pages)
        files[stem.with_suffix(".html")] = render_html(pages, title)
    try:
        for path in files:
            if path.parent.is_dir():
                check_replaceable(
                    path, CHECKSUM_FOOTER.verify_file, "a worksheet as snaketd wrote it"
                )
        students_directory.mkdir(parents=True, exist_ok=True)
        for path, text in files.items():
            write_atomically(path, CHECKSUM_FOOTER.append_to(text), flush=False)
        for path in students_directory.iterdir():
            if path not in files and _is_generated_sheet(path):
                path.unlink()
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return list(files)


def read_key_seed(directory: Path) -> int | None:
    """Return the seed recorded in the answer key in `directory`, or None if there is none."""
    for path in (directory / "key.md", directory / "key.html"):
        content = read_bytes(path, MAX_GENERATED_FILE_BYTES) if path.is_file() else b""
        if match := re.search(rb"\. Seed (\d{1,19})\.", content):
            return int(match[1])
    return None


def _is_generated_sheet(path: Path) -> bool:
    """Return whether `path` is an unmodified student worksheet that snaketd wrote."""
    name_match = re.fullmatch(r".+-[0-9a-f]{8}\.(md|html)", path.name)
    return bool(name_match) and path.is_file() and CHECKSUM_FOOTER.verify_file(path)

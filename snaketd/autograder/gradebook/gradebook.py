"""A class's marks as a CSV file, and a page of feedback for each student."""

import csv
import hashlib
import io
import json
from pathlib import Path

from snaketd.autograder.gradebook.runner import GradedSubmission
from snaketd.errors import InputError
from snaketd.files import (
    MAX_GENERATED_FILE_BYTES,
    ChecksumFooter,
    check_replaceable,
    check_writable,
    read_bytes,
    read_text,
    write_atomically,
)
from snaketd.formatting import sanitize_text
from snaketd.rendering.documents import DocumentPage, PreformattedBlock, render_html
from snaketd.student_names import build_student_file_stem

FORMULA_SIGNS = tuple("=+-@＝＋－＠")
PAGE_WIDTH = 84


class Gradebook:
    def __init__(self, path: Path, folder: Path, students: list[str], source: Path) -> None:
        """Refuse, before any marking, to replace files that were edited or are not `source`'s."""
        self._source, self._source_id = source, _get_source_id(source)
        self._page_seal = ChecksumFooter(f"feedback {self._source_id}")
        self.path, self.folder, self.pages = path, folder, []
        taken: dict[str, int] = {}
        for name in map(build_student_file_stem, map(sanitize_text, students)):
            taken[name] = taken.get(name, 0) + 1
            self.pages.append(folder / f"{name}{f'-{taken[name]}' * (taken[name] > 1)}.html")
        self._check()

    def _check(self) -> None:
        origin = f"as snaketd wrote it for {self._source}"
        check_replaceable(self.path, self._is_as_written, f"a gradebook {origin}")
        if self.folder.is_dir():
            for page in self.pages:
                check_replaceable(page, self._page_seal.verify_file, f"feedback {origin}")
        elif self.folder.exists():
            raise InputError(f"cannot write in {self.folder}: it is not a folder")
        else:
            check_writable(self.folder)

    def write(self, results: list[GradedSubmission]) -> None:
        """Our pages for students who are no longer there are removed."""
        self._check()
        try:
            self.folder.mkdir(exist_ok=True)
            for page, marked in zip(self.pages, results, strict=True):
                write_atomically(page, self._page_seal.append_to(_page(marked)), flush=False)
            for page in set(self.folder.glob("*.html")) - set(self.pages):
                if page.is_file() and self._page_seal.verify_file(page):
                    page.unlink()
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
        text = io.StringIO()
        csv.writer(text).writerows(self._rows(results))
        # Without the byte order mark, Excel would misread every name that is not ASCII.
        write_atomically(self.path, text.getvalue().encode("utf-8-sig"))

    def _rows(self, results: list[GradedSubmission]) -> list[list[str]]:
        parts = [*dict.fromkeys(part.name for each in results for part in each.verdict.parts)]
        rows = []
        for page, each in zip(self.pages, results, strict=True):
            verdict = each.verdict
            earned = {part.name: part.score * part.weight for part in verdict.parts}
            marks = [verdict.score, *(earned.get(name, 0) for name in parts)]
            words = verdict.mistake or "", verdict.message, " ".join(each.notes), page.name
            row = [
                *map(_text, (each.student, each.file, "yes" if verdict.passed else "no")),
                *(f"{round(mark, 4):g}" for mark in marks),
                *map(_text, words),
            ]
            rows.append(row)
        header = ["student", "file", "passed", "score", *parts]
        header += ["mistake", "message", "notes", "feedback"]
        return [[*header, "seal"], *([*row, self._seal_row(header, row)] for row in rows)]

    def _seal_row(self, header: list[str], row: list[str]) -> str:
        checksum = hashlib.sha256(json.dumps([header, row]).encode()).hexdigest()[:7]
        return f"s{checksum}-{self._source_id}"

    def _is_as_written(self, path: Path) -> bool:
        """Once a mark has been changed or a column added, it is the lecturer's."""
        try:
            header, *rows = csv.reader(io.StringIO(read_text(path, MAX_GENERATED_FILE_BYTES)))
        except ValueError, csv.Error:
            return False
        return header[-1:] == ["seal"] and all(
            row[-1:] == [self._seal_row(header[:-1], row[:-1])] for row in rows
        )


def choose_gradebook_path(source: Path) -> Path:
    """Return the first of NAME-grades.csv, NAME-2-grades.csv ... that no other source has."""
    name = source.stem if source.is_file() else source.resolve().name
    path, number = Path(f"{name}-grades.csv"), 1
    while _belongs_to_other_source(path, source):
        number += 1
        path = Path(f"{name}-{number}-grades.csv")
    return path


def _belongs_to_other_source(path: Path, source: Path) -> bool:
    content = read_bytes(path, MAX_GENERATED_FILE_BYTES) if path.is_file() else b""
    return b",seal" in content and _get_source_id(source).encode() not in content


def _get_source_id(source: Path) -> str:
    return hashlib.sha256(bytes(source.resolve())).hexdigest()[:8]


def _text(words: str) -> str:
    """A spreadsheet would run a cell that starts like a formula. Some also split cells at ;."""
    pieces = sanitize_text(words).split(";")
    return ";".join("'" * each.lstrip(' "').startswith(FORMULA_SIGNS) + each for each in pieces)


def _page(marked: GradedSubmission) -> str:
    title = sanitize_text(f"{marked.student}: {round(100 * marked.verdict.score, 1):g} of 100")
    about = sanitize_text(f"{marked.file}, checked as {marked.verdict.method}")
    return render_html(
        [
            DocumentPage(
                title, [about, PreformattedBlock([*map(sanitize_text, marked.lines(PAGE_WIDTH))])]
            )
        ],
        title,
    )

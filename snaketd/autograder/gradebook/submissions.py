"""Who handed in what, from a folder as a learning platform exports it."""

import contextlib
import os
import re
import tempfile
import zipfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from snaketd.autograder.gradebook.static_scan import LIKELY, UNLIKELY, Skim, is_code, skim
from snaketd.autograder.introspection.names import Names
from snaketd.errors import InputError

MOST_STUDENTS, MOST_FILES, MOST_TRIED = 5000, 1000, 6
LARGEST_ZIP = 2 * 10**9  # bytes, unpacked
CLUTTER = {"__MACOSX", "__pycache__", "node_modules", "site-packages", "Thumbs.db", "desktop.ini"}
# These put everyone's files in one folder, with the student in front of each file's own name.
PREFIXED = (
    re.compile(r"(?P<who>.+?)(?:_late)?(?P<id>_\d{5,})_\d{5,}_(?P<file>.+)", re.I),  # Canvas
    re.compile(r".+_(?P<who>[^_]+)(?P<id>)_attempt_\d{4}(?:-\d\d){5}_(?P<file>.+)"),  # Blackboard
)
MOODLE_ENDING = re.compile(r"_assignsubmission_\w*$")


@dataclass
class SubmissionFiles:
    student: str
    name: str  # of its folder or file, as the lecturer sees it
    files: dict[str, Path] = field(default_factory=dict)  # by their places in a working copy
    shown: dict[str, str] = field(default_factory=dict)  # the same, as the lecturer sees them
    answers: list[str] = field(default_factory=list)  # those worth checking, the likeliest first
    shared: dict[str, Path] = field(default_factory=dict)  # what it uses from the class's folder
    problem: str = "there is no .py file or notebook"  # if it has no answers


class SubmissionSorter:
    def __init__(self, names: Names, scratch: Path) -> None:
        self._names, self._scratch = names, scratch
        self._skims: dict[Path, Skim] = {}
        self.skipped: dict[str, str] = {}  # files that are nobody's answer, and why

    def one_student(self, folder: Path) -> SubmissionFiles:
        return self._finished(
            self._add(SubmissionFiles(folder.name, folder.name), folder, folder.name, "")
        )

    def collect_class(self, folder: Path, ours: set[Path]) -> list[SubmissionFiles]:
        """Each file, folder or zip is one student's. `ours` are where the results go."""
        entries = [each for each in self._top(folder) if each.resolve() not in ours]
        if len(entries) > MOST_STUDENTS:
            raise InputError(f"{folder} has more than the limit of {MOST_STUDENTS:,} entries")
        handins: dict[str, SubmissionFiles] = {}
        for entry in entries:
            prefixed = next(filter(None, (each.fullmatch(entry.name) for each in PREFIXED)), None)
            if prefixed and entry.is_file():
                student = prefixed["who"] + prefixed["id"]
                handin = handins.setdefault(f"/{student}", SubmissionFiles(student, entry.name))
                self._add(handin, entry, entry.name, prefixed["file"])
            elif entry.is_dir() or _is_zip(entry) or is_code(entry.name):
                student = MOODLE_ENDING.sub("", entry.name) if entry.is_dir() else entry.stem
                place = entry.name if is_code(entry.name) and not entry.is_dir() else ""
                handins[entry.name] = self._add(
                    SubmissionFiles(student, entry.name), entry, entry.name, place
                )
            else:
                self.skipped[entry.name] = "not a .py file or a notebook"
        beside = {entry.name: entry for entry in entries}
        for handin in handins.values():
            self._share(self._finished(handin), beside)
        for name in sorted({PurePosixPath(n).parts[0] for h in handins.values() for n in h.shared}):
            if name in handins and self._promise(handins[name]) < LIKELY:
                self.skipped[name] = "a helper that others import"
                del handins[name]
        for name in [name for name, each in handins.items() if not each.answers]:
            if name.endswith("-feedback"):
                self.skipped[name] = "pages from an earlier grading"
                del handins[name]
        namesakes = Counter(each.student for each in handins.values())
        for each in handins.values():  # such as ann.py and ann.ipynb
            each.student = each.name if namesakes[each.student] > 1 else each.student
        return list(handins.values())

    def _top(self, folder: Path) -> list[Path]:
        """Unpacking an export often leaves one folder around everything."""
        entries = _entries(self._unpacked(folder) if _is_zip(folder) else folder)
        inner = [each for each in entries if each.is_dir() or is_code(each.name) or _is_zip(each)]
        if len(inner) == 1 and inner[0].is_dir() and len(_entries(inner[0])) > 1:
            return self._top(inner[0])
        return entries

    def _add(
        self, handin: SubmissionFiles, source: Path, shown: str, place: str
    ) -> SubmissionFiles:
        try:
            if _is_zip(source):
                source, place = self._unpacked(source), str(PurePosixPath(place).parent)
            if not source.is_dir():
                handin.files[place], handin.shown[place] = source, shown
                return handin
            for name, path in _walk(source):
                inside = str(PurePosixPath(place, name))
                if _is_zip(path):
                    self._add_inner_zip(handin, path, f"{shown}/{name}", inside)
                else:
                    handin.files[inside], handin.shown[inside] = path, f"{shown}/{name}"
        except InputError as error:
            handin.problem = str(error)
        return handin

    def _add_inner_zip(self, handin: SubmissionFiles, path: Path, shown: str, place: str) -> None:
        """Zips inside this one stay packed, since a zip can hold itself."""
        try:
            for name, file in _walk(self._unpacked(path)):
                inside = str(PurePosixPath(place).parent / name)
                if handin.files.setdefault(inside, file) is file:
                    handin.shown[inside] = f"{shown}/{name}"
        except InputError as error:
            handin.problem = str(error)

    def _unpacked(self, path: Path) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._scratch))
        try:
            with zipfile.ZipFile(path) as archive:
                wanted = [
                    each
                    for each in archive.infolist()
                    if not any(map(_is_clutter, PurePosixPath(each.filename).parts))
                ]
                if sum(each.file_size for each in wanted) > LARGEST_ZIP:
                    raise ValueError(f"it holds more than {LARGEST_ZIP / 1e9:g} GB")
                archive.extractall(folder, wanted)
        except Exception as error:  # each kind of compression has errors of its own
            raise InputError(f"cannot unpack {path.name}: {error}") from None
        return folder

    def _skim(self, path: Path) -> Skim:
        if path not in self._skims:
            self._skims[path] = skim(path, self._names)
        return self._skims[path]

    def _promise(self, handin: SubmissionFiles) -> int:
        return self._skim(handin.files[handin.answers[0]]).promise if handin.answers else UNLIKELY

    def _finished(self, handin: SubmissionFiles) -> SubmissionFiles:
        code = {n: self._skim(path).promise for n, path in handin.files.items() if is_code(n)}
        ranked = sorted(code, key=lambda name: (-code[name], name.count("/"), name))
        handin.answers = ([name for name in ranked if code[name]] or ranked)[:MOST_TRIED]
        return handin

    def _share(self, handin: SubmissionFiles, beside: dict[str, Path]) -> None:
        """Lend it the modules and data at the top of the class's folder that its code names."""
        own = {part.removesuffix(".py") for n in handin.files for part in PurePosixPath(n).parts}
        unread = [path for name, path in handin.files.items() if is_code(name)]
        while unread:
            found = self._skim(unread.pop())
            modules = [name + end for name in found.imports - own for end in ("", ".py")]
            data = [name for name in found.mentions - own if not is_code(name)]
            for path in (beside[name] for name in [*modules, *data] if name in beside):
                inside = [(f"{path.name}/{name}", file) for name, file in _walk(path)]
                for name, file in inside or [(path.name, path)]:
                    if name not in handin.shared:
                        handin.shared[name] = file
                        unread += [file] if is_code(name) else []


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name in CLUTTER


def _entries(folder: Path) -> list[Path]:
    try:
        found = [each for each in folder.iterdir() if not _is_clutter(each.name)]
        return sorted(each for each in found if each.is_file() or each.is_dir())
    except OSError as error:
        raise InputError(f"cannot read {folder}: {error.strerror}") from None


def _walk(folder: Path) -> Iterator[tuple[str, Path]]:
    """Its code first, so that heaps of data cannot crowd that out."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [name for name in folders if not _is_clutter(name) and not is_environment]
        found += [Path(parent, name) for name in files if not _is_clutter(name)]
    found.sort(key=lambda path: (not is_code(path.name), len(path.parts), path))
    for path in found[:MOST_FILES]:
        with contextlib.suppress(OSError):
            if path.is_file():
                yield path.relative_to(folder).as_posix(), path

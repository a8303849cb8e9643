"""Checking code in a fresh process and a working folder of its own: one file, or a class's."""

import contextlib
import queue
import shutil
import time
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from snaketd.algorithms.config.options import Options
from snaketd.autograder.adapters.worker_failures import account_of
from snaketd.autograder.checks import checker
from snaketd.autograder.checks.verdict import Part, Verdict
from snaketd.autograder.checks.verdict_text import report
from snaketd.autograder.gradebook.static_scan import skim
from snaketd.autograder.gradebook.submissions import SubmissionFiles, SubmissionSorter
from snaketd.autograder.gradebook.temp_directory import create_temp_directory
from snaketd.autograder.introspection.names import Names
from snaketd.autograder.isolation import worker
from snaketd.autograder.isolation.client import CapturedOutput, IsolatedExecutor, WorkerStoppedError
from snaketd.concurrency import start_thread
from snaketd.errors import InputError
from snaketd.signals import defer_signals

PRELOAD = checker.__name__, "numpy.random"
LARGEST_COPY = 100_000_000  # bytes of files in a working folder
MOST_NAMED = 5
PULSE, LAST_WAIT = 0.1, 5  # seconds


class Assignment(NamedTuple):
    method: str
    options: Options
    names: Names
    seconds: float


@dataclass
class GradedSubmission:
    file: str
    verdict: Verdict
    student: str = ""
    seconds: float = 0.0
    printed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    has_rivals: bool = False  # whether the student has other files that may be the answer

    def data(self) -> dict[str, Any]:
        """The keys of `check --json`."""
        return {**asdict(self.verdict), "printed": self.printed, "notes": self.notes}

    def lines(self, width: int = 80) -> list[str]:
        printed = ["", "It printed:", *(f"  {line}" for line in self.printed)]
        notes = ["", *self.notes] if self.notes else []
        return [*report(self.verdict, width), *notes, *(printed if self.printed else [])]


def grade_path(path: Path, exam: Assignment) -> GradedSubmission:
    """One student's file, folder or zip."""
    if not path.is_dir() and path.suffix.lower() != ".zip":
        return mark_file(path, exam)
    with create_temp_directory() as scratch:
        return grade_class(
            [SubmissionSorter(exam.names, scratch).one_student(path)], exam, scratch
        )[0]


def mark_file(path: Path, exam: Assignment) -> GradedSubmission:
    """The file stays where it is, with all that it imports; what it writes lands elsewhere."""
    mentioned = skim(path, exam.names).mentions if path.is_file() else ()
    with create_temp_directory() as folder, contextlib.closing(IsolatedExecutor(PRELOAD)) as child:
        _copy({name: path.parent / name for name in mentioned}, folder)
        marked = _mark(child, exam, folder, path.absolute())
    typed = "" if path.is_absolute() else str(Path.cwd() / "_")[:-1]
    return replace(marked, file=str(path), verdict=_without(typed, marked.verdict))


def grade_class(
    handins: list[SubmissionFiles],
    exam: Assignment,
    scratch: Path,
    jobs: int = 1,
    on_progress: Callable[[float], object] = lambda share: None,
) -> list[GradedSubmission]:
    waiting: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    marked: dict[int, GradedSubmission] = {}
    children = [IsolatedExecutor(PRELOAD) for _ in range(min(jobs, len(handins)))]
    for at in [*range(len(handins)), *[None] * len(children)]:
        waiting.put(at)

    def work(job: int) -> None:
        def child() -> IsolatedExecutor:
            if not children:
                raise InterruptedError
            if not children[job].is_open:  # the code before took it down
                children[job] = IsolatedExecutor(PRELOAD)
            return children[job]

        while (at := waiting.get()) is not None:
            marked[at] = _mark_handin(child, exam, handins[at], scratch)

    working: set[Future[None]] = set()
    try:
        with defer_signals():  # every thread that starts must be waited for below
            working = {start_thread(partial(work, job)) for job in range(len(children))}
        while working:
            done, working = wait(working, PULSE, FIRST_COMPLETED)
            for each in done:
                each.result()
            on_progress(len(marked) / len(handins))
    finally:
        closing, children[:] = children[:], []
        for each_child in closing:
            each_child.close()
        wait(working, LAST_WAIT)  # or one may copy files into a folder that was just removed
    return [marked[at] for at in range(len(handins))]


def _mark_handin(
    child: Callable[[], IsolatedExecutor], exam: Assignment, handin: SubmissionFiles, scratch: Path
) -> GradedSubmission:
    """Of several files that may be the answer, the best counts."""
    tried: list[GradedSubmission] = []
    for answer in map(PurePosixPath, handin.answers):
        with create_temp_directory(scratch) as outer:
            copy = outer / "submission"
            lent = {str(answer.parent / name): path for name, path in handin.shared.items()}
            _copy({str(answer): handin.files[str(answer)]} | lent | handin.files, copy)
            folder = copy / answer.parent
            folder.mkdir(parents=True, exist_ok=True)
            try:
                marked = _mark(child(), exam, folder, Path(answer.name))
            except InputError as error:  # such as a file that is too large
                marked = GradedSubmission("", Verdict.stopped(exam.method, str(error)))
        verdict = _without(str(folder / "_")[:-1], marked.verdict)
        tried.append(replace(marked, file=handin.shown[str(answer)], verdict=verdict))
        if verdict.passed:
            break
    nothing = GradedSubmission(
        handin.name, Verdict.stopped(exam.method, handin.problem, mistake="missing")
    )
    best = max(tried, key=lambda each: each.verdict.score, default=nothing)
    others = [handin.shown[name] for name in handin.answers if handin.shown[name] != best.file]
    best.notes += [f"Marked in place of {_listed(others)}, as the best counts."] * bool(others)
    best.notes += [f"It uses the class's {_listed(list(handin.shared))}."] * bool(handin.shared)
    seconds = sum(each.seconds for each in tried)
    return replace(best, student=handin.student, seconds=seconds, has_rivals=bool(others))


def _mark(child: IsolatedExecutor, exam: Assignment, folder: Path, file: Path) -> GradedSubmission:
    parts: list[Part] = []
    prints, before, began = CapturedOutput(), set(folder.iterdir()), time.monotonic()
    child.start_worker(folder)
    try:
        verdict = child.call(
            checker.check_file,
            *(file, exam.method, exam.options, exam.names, worker.send_progress),
            timeout_seconds=exam.seconds,
            on_progress=parts.append,
            on_print=prints.add_text,
        )
    except WorkerStoppedError as error:
        message = account_of(error.failure, file, folder)
        verdict = Verdict.stopped(exam.method, message, parts, error.failure.cause)
    written = sorted(path.name for path in set(folder.glob("*")) - before)
    notes = [f"It wrote {_listed(written)}, in a folder that was thrown away."] * bool(written)
    return GradedSubmission(str(file), verdict, "", time.monotonic() - began, prints.lines, notes)


def _copy(files: Mapping[str, Path], folder: Path) -> None:
    room = LARGEST_COPY
    for name, source in files.items():
        with contextlib.suppress(OSError):  # the code will say what it misses
            target, size = (folder / name).resolve(), source.stat().st_size
            if target.is_relative_to(folder) and source.is_file() and size <= room:
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, target)
                room -= size


def _without(prefix: str, verdict: Verdict) -> Verdict:
    """The user knows their files by shorter paths than the process did."""

    def short(text: str) -> str:
        return text.replace(prefix, "") if len(prefix) > len("C:/") else text

    return replace(
        verdict,
        message=short(verdict.message),
        parts=[replace(part, message=short(part.message)) for part in verdict.parts],
        understood=[*map(short, verdict.understood)],
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + more

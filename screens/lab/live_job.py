"""Background execution of an experiment, with partial reports."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import closing
from functools import partial

from snaketd.concurrency import start_thread
from snaketd.experiments.jobs import Job, build_report, create_job
from snaketd.experiments.presets import PresetPart, ReferenceCheck, check_expectations
from snaketd.experiments.report import Report
from snaketd.experiments.runner import ExperimentRunner
from snaketd.formatting import format_duration, format_time_remaining
from snaketd.screens.lab import experiment_editing
from snaketd.screens.session.background_compiler import format_compile_error
from snaketd.training.trainer import Trainer, compile_trainers

PROGRESS_INTERVAL_SECONDS = 0.1
FIRST_REPORT_DELAY_SECONDS = 0.015  # enough for a compiled job to finish more than one run
KERNEL_LOAD_TIMEOUT_SECONDS = 0.05  # enough to load a cached kernel


class LiveJob:
    """A job that runs in a worker thread and publishes partial results in `report`."""

    def __init__(self, job: Job, preset: PresetPart | None = None) -> None:
        self.job, self.preset = job, preset
        self.report: Report | None = None
        self.is_done = False
        self._stop_event = threading.Event()
        self._compile_future = start_thread(
            partial(compile_trainers, job.iter_trainers(), background=True)
        )

    def run(self, on_progress: Callable[[bool], object]) -> None:
        """Run the job and update `report` until it finishes or is stopped.

        Call from a worker thread. `on_progress` is called periodically, with True only for the
        first report.
        """
        # If the kernels take longer than this, the runs start uncompiled.
        wait([self._compile_future], timeout=KERNEL_LOAD_TIMEOUT_SECONDS)
        last_update_time, reported_progress = time.monotonic(), 0.0
        try:
            with closing(self.job.run()) as job_steps:
                for _ in job_steps:
                    if self._stop_event.is_set():
                        return
                    is_first = self.job.has_results and not self.report
                    interval = FIRST_REPORT_DELAY_SECONDS if is_first else PROGRESS_INTERVAL_SECONDS
                    if time.monotonic() - last_update_time <= interval:
                        continue
                    progress = self._get_progress()
                    if self.job.has_results and (is_first or progress != reported_progress):
                        reported_progress, self.report = progress, build_report(self.job)
                    on_progress(is_first)
                    last_update_time = time.monotonic()
            self.report = build_report(self.job)
            self.is_done = True
        finally:
            self.stop()

    def _get_progress(self) -> float:
        """Return the number of finished runs, or the finished fraction of a `SpreadRunner`.

        A new report is built only when this number has changed.
        """
        if isinstance(self.job, ExperimentRunner):
            return sum(summary.run_count for summary in self.job.summaries)
        return self.job.progress

    def stop(self) -> None:
        self._stop_event.set()

    def format_status(self) -> str:
        progress, elapsed_seconds = self.job.progress, self.job.seconds
        if self.is_done:
            return f"Done in {format_duration(elapsed_seconds)}"
        if self._stop_event.is_set():
            return "Stopped"
        if not self._compile_future.done():  # uncompiled speed cannot predict the remaining time
            return f"{progress:.0%}, faster once compiled"
        if not progress:
            return "Starting…"
        return f"{progress:.0%}{format_time_remaining(elapsed_seconds, progress)}"

    @property
    def compile_error_message(self) -> str:
        error = self._compile_future.exception() if self._compile_future.done() else None
        return format_compile_error(error) if error else ""

    def iter_likely_trainers(self) -> Iterator[Trainer]:
        """Yield the trainers that adjusting a parameter or switching tabs would need."""
        job = self.job
        for name in experiment_editing.get_adjustable_options(job):
            yield from create_job(experiment_editing.adjust_option(job, name, 1)).iter_trainers()
        for tab_index in range(len(experiment_editing.EXPERIMENT_TYPE_NAMES)):
            experiment = experiment_editing.convert_experiment_type(job.experiment, tab_index)
            yield from create_job(experiment).iter_trainers()

    def check_reference_values(self) -> list[ReferenceCheck]:
        """Compare the results with the textbook values of `preset`, and return the checks.

        The list is empty if there is no preset, or the job has not finished.
        """
        if self.is_done and self.preset and self.report:
            return check_expectations(self.preset, self.report)
        return []

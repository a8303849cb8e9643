"""A common interface for running and reporting on any type of experiment."""

from collections.abc import Callable
from contextlib import closing

from snaketd.experiments.comparison_report import build_comparison_report
from snaketd.experiments.experiment import Experiment
from snaketd.experiments.report import Report
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.spread_report import build_spread_report
from snaketd.experiments.target_spread import SpreadExperiment, SpreadRunner
from snaketd.training.jit.compile_policy import CompilePolicy

AnyExperiment = Experiment | SpreadExperiment
Job = ExperimentRunner | SpreadRunner


def create_job(experiment: AnyExperiment, thread_count: int | None = None) -> Job:
    if isinstance(experiment, Experiment):
        return ExperimentRunner(experiment, thread_count)
    return SpreadRunner(experiment)


def build_report(job: Job) -> Report:
    """Return the report of the results so far; `job` may still be running."""
    if isinstance(job, ExperimentRunner):
        return build_comparison_report(job)
    return build_spread_report(job)


def run_job(job: Job, on_progress: Callable[[float], None] | None = None) -> Report:
    """Run `job` to completion, and return its report.

    The training loops are compiled once that is expected to save time. `on_progress` is called
    repeatedly with the completed fraction.
    """
    compile_policy = CompilePolicy(job.iter_trainers(), job.min_step_count)
    chunk_count = 0
    with closing(job.run()) as job_iterator:
        for _ in job_iterator:
            if isinstance(job, ExperimentRunner):
                previous_chunk_count, chunk_count = chunk_count, job.chunk_count
                if chunk_count == previous_chunk_count:
                    compile_policy.reset_timer()  # the time went to a solver or a user's agent
                with job.pause_lock:  # interpreted threads would only slow the compiler down
                    compile_policy.compile_if_faster(job.progress, job.started_fraction)
            else:
                compile_policy.compile_if_faster(job.progress)
            if on_progress:
                on_progress(job.progress)
    return build_report(job)

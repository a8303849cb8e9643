"""Results of the experiment functions: the commands' reports, with their numbers as arrays."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from snaketd import files
from snaketd.array_types import FloatArray
from snaketd.errors import quote_value
from snaketd.experiments.jobs import Job, build_report
from snaketd.experiments.map_presets import FigurePanel
from snaketd.experiments.presets import ReferenceCheck, build_check_table
from snaketd.experiments.run_batch import get_curve_times, get_measure_curve
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.statistics import Moments
from snaketd.experiments.target_spread import SpreadRunner
from snaketd.notebook_display import Displayable
from snaketd.rendering.notebook import (
    NotebookView,
    ValueMap,
    create_notebook_view,
    format_heading_html,
    format_notes_html,
    format_table_html,
    wrap_html,
)
from snaketd.worlds.world import World


class ExperimentResult(Displayable):
    """The base class of `Comparison`, `SweepResult` and `SpreadResult`.

    Attributes:
        world: The world of the experiment.
        seconds: The elapsed time.
        command: The command line that repeats the experiment.
    """

    def __init__(self, job: Job) -> None:
        self._report = build_report(job)
        self.world, self.command = self._report.world, self._report.command
        self.seconds = job.seconds

    def data(self) -> dict[str, Any]:
        """Return the object that the command prints with `--json`."""
        data: dict[str, Any] = json.loads(files.format_strict_json(self._report.build_json_data()))
        return data

    def rows(self) -> list[dict[str, Any]]:
        """Return the rows that the command writes with `--csv`, ready for `pandas.DataFrame`."""
        return list(self._report.iter_csv_rows())

    def _create_view(self) -> NotebookView:
        return create_notebook_view(self._report)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {quote_value(self._report.title, 90)}>"


class Comparison(ExperimentResult):
    """The result of `compare`. Arrays have one row for each method, in the order given.

    Each other number in the `results` of `--json`, such as `late_return`, is an array attribute.

    Attributes:
        labels: The label of each method.
        mean_return: The return of each episode, averaged over runs; empty for `total-reward`.
        stderr: The standard error of `mean_return`.
        measure: The name of the measure.
        curve: The measure's mean at each point of `at`.
        curve_stderr: The standard error of `curve`.
        at: The episodes, or for `total-reward` the steps, at which `curve` is evaluated.
        greedy_value: The mean exact value of the final greedy policies, excluding any at -∞.
        rms_error: The mean RMS error of the final tables.
        looping_share: The fraction of final greedy policies that may never terminate.
        steps: The total number of steps in all runs.
    """

    greedy_value: FloatArray
    rms_error: FloatArray
    looping_share: FloatArray

    def __init__(self, runner: ExperimentRunner) -> None:
        super().__init__(runner)
        experiment, summaries = runner.experiment, runner.summaries
        results = self._report.build_json_data()["results"]
        for name, first_value in results[0].items():
            if isinstance(first_value, int | float) and name not in ("steps", "seconds"):
                setattr(self, name, np.array([result[name] for result in results]))
        self.labels = [condition.label for condition in runner.conditions]
        self.steps = sum(summary.step_count for summary in summaries)
        self.measure = experiment.measure_name
        self.at = get_curve_times(experiment)
        episode_count = 0 if experiment.is_step_based else experiment.episodes
        self.mean_return, self.stderr = _stack_curves(
            [summary.returns for summary in summaries], episode_count
        )
        curves = [get_measure_curve(experiment, summary) for summary in summaries]
        self.curve, self.curve_stderr = _stack_curves(curves, len(self.at))


def _stack_curves(curves: list[Moments], point_count: int) -> tuple[FloatArray, FloatArray]:
    """Return the means and standard errors, one row per curve. An empty curve gives NaN."""
    return (
        np.array([np.broadcast_to(curve.mean, point_count) for curve in curves]),
        np.array([np.broadcast_to(curve.stderr, point_count) for curve in curves]),
    )


class SweepResult(ExperimentResult):
    """The result of `sweep`. Arrays are indexed by method, then by each setting of `over`.

    Attributes:
        methods: The name of each method, with its own settings.
        over: The values of each swept setting.
        measure: The name of the measure.
        mean: The measure's mean over the runs.
        stderr: The standard error of `mean`.
        diverged_share: The fraction of runs that diverged.
        infinite_share: The fraction of runs whose greedy policy has the value -∞.
        steps: The total number of steps in all runs.
    """

    def __init__(self, runner: ExperimentRunner) -> None:
        super().__init__(runner)
        experiment, data = runner.experiment, self._report.build_json_data()
        self.measure, self.steps = experiment.measure_name, data["steps"]
        self.methods = [str(config) for config in experiment.method_configs]
        self.over = {
            name: list(map(_parse_sweep_value, values))
            for name, values in experiment.sweep_values.items()
        }
        # In the order of the conditions, the first swept setting varies fastest.
        shape = len(self.methods), *map(len, reversed(self.over.values()))
        self.mean, self.stderr, self.infinite_share, self.diverged_share = (
            np.reshape([result[name] for result in data["results"]], shape).swapaxes(1, -1)
            for name in ("mean", "stderr", "infinite_share", "diverged_share")
        )


def _parse_sweep_value(text: str) -> float | str:
    """Return `text` as a number, or unchanged if it is not numeric, as `1/n` is not."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return text


class SpreadResult(ExperimentResult):
    """The result of `spread`.

    Attributes:
        exact: The exact optimal value of the state-action pair.
        targets: The `mean`, `sd`, `count` and `histogram` of each type of target, as in `--json`.
        trade_off: The `bias`, `sd` and `rms_error` for each `value` of n or λ, if either was set.
    """

    def __init__(self, runner: SpreadRunner) -> None:
        super().__init__(runner)
        data = self._report.build_json_data()
        self.exact, self.trade_off = runner.true_value, data["trade_off"]
        self.targets = {key: data[key] for key in runner.histograms if key in data}


def create_experiment_result(job: Job) -> ExperimentResult:
    if isinstance(job, SpreadRunner):
        return SpreadResult(job)
    return SweepResult(job) if job.experiment.sweep_values else Comparison(job)


class MapResult(Displayable):
    """One panel of a textbook figure that shows state values on the world's map.

    Attributes:
        values: The value of each state.
        chosen: The [state, action] mask of the actions shown, or None if the map shows none.
    """

    def __init__(self, world: World, panel: FigurePanel) -> None:
        self.world, self.panel, self.title = world, panel, panel.title
        self.values, self.chosen = world.mask_state_values(panel.values), panel.action_mask

    def _create_view(self) -> NotebookView:
        view = create_notebook_view(ValueMap(self.world, self.title, self.values, self.chosen))
        return view._replace(notes=[self.panel.caption])

    def __repr__(self) -> str:
        return f"<MapResult {quote_value(self.title, 90)}>"


@dataclass(frozen=True, eq=False)
class Reproduction:
    """The result of `reproduce`.

    Attributes:
        title: The figure's title.
        source: The origin of the reference values.
        parts: The result of each part of the figure.
        expected: The checks against the reference values. Each has `what`, `expected`, `allowed`,
            `found` and `agrees`.
    """

    title: str
    source: str
    parts: Sequence[ExperimentResult | MapResult]
    expected: Sequence[ReferenceCheck]

    @property
    def agrees(self) -> bool:
        """Whether every computed value is within the tolerance of its reference value."""
        return all(check.agrees for check in self.expected)

    def _repr_html_(self) -> str:
        parts_html = "".join(part._repr_html_() for part in self.parts)
        checks_html = (
            format_table_html(build_check_table(list(self.expected))) if self.expected else ""
        )
        source_html = format_notes_html([f"Expected values: {self.source}"])
        return wrap_html(format_heading_html(self.title) + parts_html + checks_html + source_html)

    def __repr__(self) -> str:
        outcome = "agrees" if self.agrees else "differs"
        return f"<Reproduction {quote_value(self.title, 90)}: {outcome}>"

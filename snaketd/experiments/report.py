"""The report format that the app, the commands and the exports share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from snaketd.array_types import FloatArray
from snaketd.chart import Chart
from snaketd.worlds.world import World


@dataclass(frozen=True, eq=False)
class Report:
    """The results of an experiment, ready to display or export."""

    title: str
    world: World
    charts: list[Chart]
    table: list[list[str]]  # the first row is the header
    notes: list[str]
    column_legend: str  # what the table's columns mean
    command: str
    build_json_data: Callable[[], dict[str, Any]]
    iter_csv_rows: Callable[[], Iterator[dict[str, Any]]]
    policies: dict[str, FloatArray] = field(default_factory=dict)  # of run 0, by condition label
    # Scalar results by name, as (value, stderr), for the presets' reference checks.
    metrics: dict[str, tuple[float, float]] = field(default_factory=dict)

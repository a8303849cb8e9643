"""Execution of experiment jobs, and printing and export of their reports."""

from argparse import Namespace
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from snaketd.algorithms.common.method import Method
from snaketd.cli.agent_files import build_introspection_json_data, print_introspection_summary
from snaketd.cli.output import Printer, print_json, show_progress_bar
from snaketd.cli.plots import print_warning, validate_plot_path
from snaketd.errors import InputError
from snaketd.experiments.csv_export import format_reports_as_csv, is_exported_csv
from snaketd.experiments.jobs import Job, run_job
from snaketd.experiments.report import Report
from snaketd.files import check_replaceable, write_atomically
from snaketd.rendering.figures.export import save_charts
from snaketd.rendering.terminal.charts import draw_chart
from snaketd.rendering.terminal.policy_comparison import (
    compute_comparison_height,
    draw_policy_comparison,
)
from snaketd.solvers.optimal import solve_optimal

CHART_HEIGHT = 17


def validate_export_arguments(arguments: Namespace) -> None:
    """Raise `InputError` for an unusable `--csv` or `--plot` file, or `--csv -` with `--json`."""
    if arguments.csv == "-" and arguments.json:
        raise InputError("--csv and --json cannot both be printed; give --csv a file name")
    validate_plot_path(arguments, allows_animation=False)
    if arguments.csv and arguments.csv != "-":
        check_replaceable(Path(arguments.csv), is_exported_csv, "CSV from snaketd")


def run_jobs(arguments: Namespace, jobs: Sequence[Job]) -> list[Report]:
    """Run `jobs`, write the files that `--plot` and `--csv` request, and return the reports."""
    validate_export_arguments(arguments)
    reports = []
    for job in jobs:
        with show_progress_bar() as on_progress:
            reports.append(run_job(job, on_progress))
    if arguments.plot:
        print_warning(arguments, save_charts(Path(arguments.plot), reports))
    if arguments.csv and arguments.csv != "-":
        write_atomically(Path(arguments.csv), format_reports_as_csv(reports).encode())
    return reports


def run_and_print_job(arguments: Namespace, job: Job, methods: Sequence[Method] = ()) -> None:
    """Run `job`, write any requested files, and print its report as text, JSON or CSV.

    Text and JSON also describe how each agent file among `methods` was interpreted.
    """
    (report,) = run_jobs(arguments, [job])
    if arguments.json:
        print_json(report.build_json_data() | build_introspection_json_data(methods))
    elif arguments.csv == "-":
        print(format_reports_as_csv([report]), end="")
    else:
        print_report(Printer(arguments), report)
        print_introspection_summary(Printer(arguments), methods)


def print_report(printer: Printer, report: Report, shows_policies: bool = False) -> None:
    printer.print_paragraphs(report.title)
    for chart in report.charts:
        height = CHART_HEIGHT if len(chart.series) > 1 or chart.chart_type == "lines" else 8
        printer.print_canvas(height, partial(draw_chart, chart=chart))
        printer.print_lines("")
    printer.print_table(report.table)
    printer.print_paragraphs(*report.notes)
    if shows_policies and report.policies:
        optimal_action_mask = solve_optimal(report.world, report.world.gamma).best
        height = compute_comparison_height(report.world, len(report.policies), printer.width)
        printer.print_lines("", "Each method's first run; ! differs from the optimum")
        draw_arguments = report.world, report.policies, optimal_action_mask
        printer.print_canvas(height, lambda canvas: draw_policy_comparison(canvas, *draw_arguments))

"""The `reproduce` command."""

import time
from argparse import Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from snaketd.api.experiments import build_reproduction_request
from snaketd.cli.output import Printer, print_json
from snaketd.cli.plots import write_plot
from snaketd.cli.reports import print_report, run_jobs, validate_export_arguments
from snaketd.cli.world_output import print_action_mask, print_values, to_state_list
from snaketd.errors import InputError
from snaketd.experiments.csv_export import format_reports_as_csv, format_rows_as_csv
from snaketd.experiments.map_presets import MAP_PRESETS, FigurePanel, MapPreset
from snaketd.experiments.presets import (
    PRESET_NAMES,
    Preset,
    build_check_table,
    check_expectations,
    load_preset,
)
from snaketd.files import write_atomically
from snaketd.rendering.figures.slide import MapData, Slide
from snaketd.worlds.world import World

MAP_CSV_COLUMNS = ("world", "figure", "state", "value", "actions")


def _output_map_preset(
    arguments: Namespace, preset: MapPreset, panels: Iterable[FigurePanel]
) -> None:
    """Print a textbook figure made of value maps, and write any `--plot` and `--csv` files."""
    validate_export_arguments(arguments)
    world, start_time = preset.world, time.perf_counter()
    # Each panel is printed as soon as it is computed, unless a file needs all the panels first.
    if arguments.plot:
        panels = list(panels)
        write_plot(arguments, [_create_map_slide(preset, world, panels)])
    if arguments.csv:
        panels = list(panels)
        csv_content = format_rows_as_csv(MAP_CSV_COLUMNS, _iter_map_csv_rows(world, panels))
        if arguments.csv == "-":
            print(csv_content, end="")
            return
        write_atomically(Path(arguments.csv), csv_content.encode())
    if arguments.json:
        metadata = _get_metadata(preset)
        names = {"state_names": world.state_names, "action_names": world.action_names}
        parts = [_build_panel_json_data(world, panel) for panel in panels]
        print_json(
            {**metadata, **names, "seconds": time.perf_counter() - start_time, "parts": parts}
        )
        return
    printer = Printer(arguments)
    printer.print_paragraphs(preset.title, f"Expected values: {preset.source}")
    for panel in panels:
        printer.print_paragraphs("", panel.title)
        print_values(printer, world, panel.values)
        if panel.action_mask is not None:
            printer.print_lines("")
            action_mask = panel.action_mask & world.decision_state_mask[:, None]
            print_action_mask(printer, world, action_mask, panel.optimal_action_mask)
        if panel.caption:
            printer.print_paragraphs(panel.caption)
        if panel.checks:
            printer.print_lines("")
            printer.print_table(build_check_table(list(panel.checks)))
        printer.print_lines("", f"snaketd {panel.command}")


def _create_map_slide(preset: MapPreset, world: World, panels: list[FigurePanel]) -> Slide:
    maps = [
        MapData(
            world,
            panel.short_title or panel.title,
            panel.values,
            panel.action_mask,
            panel.optimal_action_mask,
        )
        for panel in panels
    ]
    return Slide(preset.title, "", maps)


def _iter_map_csv_rows(world: World, panels: list[FigurePanel]) -> Iterator[dict[str, Any]]:
    for panel in panels:
        for state in np.flatnonzero(world.decision_state_mask).tolist():
            mask = panel.action_mask
            action_indices = [] if mask is None else np.flatnonzero(mask[state]).tolist()
            action_names_text = " ".join(world.action_names[action] for action in action_indices)
            cells = world.name, panel.title, world.state_names[state], panel.values[state].item()
            yield dict(zip(MAP_CSV_COLUMNS, (*cells, action_names_text), strict=True))


def _build_panel_json_data(world: World, panel: FigurePanel) -> dict[str, Any]:
    mask = panel.action_mask
    return {
        "title": panel.title,
        "command": f"snaketd {panel.command}",
        "values": to_state_list(world, panel.values),
        "chosen": None if mask is None else to_state_list(world, mask.astype(int)),
        "remark": panel.caption,
        "expected": [check.to_dict() for check in panel.checks],
    }


def run_command(arguments: Namespace) -> None:
    """Recompute the named figure and print its checks, or list the figures if none is named."""
    if arguments.name is None:
        _print_presets(arguments)
        return
    preset, panels, jobs = build_reproduction_request(
        arguments.name, arguments.runs, arguments.seed or 0, arguments.jobs
    )
    if isinstance(preset, MapPreset):
        _output_map_preset(arguments, preset, panels)
        return
    reports = run_jobs(arguments, jobs)
    if arguments.json:
        parts_data = [
            {
                "title": part.title,
                **report.build_json_data(),
                "expected": [check.to_dict() for check in check_expectations(part, report)],
            }
            for part, report in zip(preset.parts, reports, strict=True)
        ]
        metadata = _get_metadata(preset)
        print_json({**metadata, "seconds": sum(job.seconds for job in jobs), "parts": parts_data})
    elif arguments.csv == "-":
        print(format_reports_as_csv(reports), end="")
    else:
        printer = Printer(arguments)
        printer.print_paragraphs(preset.title, f"Expected values: {preset.source}")
        for part, report in zip(preset.parts, reports, strict=True):
            printer.print_paragraphs("", part.title)
            print_report(printer, report, part.shows_policies)
            if part.expectations:
                printer.print_lines("")
                printer.print_table(build_check_table(check_expectations(part, report)))
            printer.print_lines("", report.command)


def _get_metadata(preset: MapPreset | Preset) -> dict[str, str]:
    return {"name": preset.name, "title": preset.title, "source": preset.source}


def _print_presets(arguments: Namespace) -> None:
    if arguments.csv or arguments.plot:
        raise InputError(f"name a figure to export: {', '.join([*MAP_PRESETS, *PRESET_NAMES])}")
    presets: list[MapPreset | Preset] = [*MAP_PRESETS.values(), *map(load_preset, PRESET_NAMES)]
    if arguments.json:
        print_json({"figures": [*map(_get_metadata, presets)]})
    else:
        Printer(arguments).print_pairs((preset.name, preset.title) for preset in presets)

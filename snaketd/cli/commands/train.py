"""The `train` command."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

from snaketd.algorithms.config.settings import Settings
from snaketd.api.training import (
    TrainingRequest,
    build_resume_request,
    build_training_request,
    load_saved_run,
)
from snaketd.array_types import BoolArray
from snaketd.cli.agent_files import build_introspection_json_data, print_introspection_summary
from snaketd.cli.method_arguments import find_resume_conflicts, parse_single_method_config
from snaketd.cli.output import (
    Printer,
    get_option_arguments,
    print_json,
    redirect_stdout_to_stderr,
    show_progress_bar,
)
from snaketd.cli.plots import validate_plot_path, write_plot
from snaketd.cli.world_output import (
    build_time_limit_json_data,
    format_time_limit_values,
    print_policy,
    print_values,
    to_state_list,
)
from snaketd.errors import InputError
from snaketd.formatting import format_compact, format_count, format_duration, format_number
from snaketd.rendering.figures.slide import is_gif
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.diagnostics import ConvergenceDiagnostic
from snaketd.training.inspection.frame_recorder import Frame, FrameRecorder
from snaketd.training.inspection.policy_path import find_policy_path
from snaketd.training.run import Result, run_planner, run_training
from snaketd.worlds.catalog import load_world
lazy from snaketd.rendering.figures.run_slides import create_result_slide, create_training_slides


def run_command(arguments: Namespace) -> None:
    plot_file = validate_plot_path(arguments)
    if plot_file and arguments.save and plot_file.resolve() == Path(arguments.save).resolve():
        raise InputError("--plot and --save name the same file")
    is_animated = plot_file is not None and is_gif(plot_file)
    with redirect_stdout_to_stderr():
        result, visited_mask, frames = _run_request(_parse_request(arguments), is_animated)
    if plot_file:
        slides = (
            create_training_slides(result, frames)
            if is_animated
            else [create_result_slide(result, visited_mask)]
        )
        write_plot(arguments, slides)
    if arguments.json:
        print_json(_build_json_data(result))
    else:
        _print_result(Printer(arguments), result, visited_mask, arguments.save)


def _parse_request(arguments: Namespace) -> TrainingRequest:
    if arguments.resume:
        saved_run = load_saved_run(arguments.resume, find_resume_conflicts(arguments))
        return build_resume_request(saved_run, arguments.episodes, arguments.save or None)
    if not arguments.world:
        raise InputError("name a WORLD to train on, or a saved run with --resume")
    return build_training_request(
        load_world(arguments.world),
        parse_single_method_config(arguments),
        get_option_arguments(arguments),
        arguments.episodes,
        arguments.seed or 0,
        arguments.run or 0,
        arguments.save or None,
    )


def _run_request(
    request: TrainingRequest, is_animated: bool
) -> tuple[Result, BoolArray, list[Frame] | None]:
    """Run the planner, or train with a progress bar and save the run if requested.

    Return the result, the mask of visited states (for a planner, all decision states), and the
    animation frames, which are None for a planner or unless `is_animated`.
    """
    world, settings, trainer, episode_count, save_context = request
    if trainer is None:
        return run_planner(world, settings), world.decision_state_mask, None
    recorder = FrameRecorder(trainer) if is_animated else None
    train = recorder.train if recorder else partial(run_training, trainer)
    with save_context, show_progress_bar() as on_progress:
        result = train(episode_count, on_progress)
    visited_mask = trainer.first_run.visit_counts.sum(axis=1) > 0
    return result, visited_mask, recorder.collect_frames() if recorder else None


def _build_json_data(result: Result) -> dict[str, Any]:
    world = result.world
    data = {
        "world": world.name,
        "state_names": world.state_names,
        "action_names": world.action_names,
        "method": result.settings.method.name,
        "settings": result.settings.format_options(),
        "episodes": result.episodes,
        "steps": result.steps,
        "cut_episodes": result.cut_episodes,
        "seconds": result.seconds,
        "sweeps": result.sweeps,
        "rms_error": result.rms_error,
        "values": to_state_list(world, result.values),
        **build_introspection_json_data([result.settings.method]),
        "shortfall": _serialize_diagnostic(result.shortfall) if result.shortfall else None,
        **build_time_limit_json_data(result.within_limit),
    }
    if result.q is None or result.policy is None:
        return {**data, "true_values": to_state_list(world, result.true_values.table[:, 0])}
    return {
        **data,
        "q": to_state_list(world, result.q),
        "policy": to_state_list(world, result.policy),
        "greedy_value": result.greedy_value,
        "finish_probability": result.finish_probability,
        "optimal_value": result.optimal_value,
    }


def _serialize_diagnostic(diagnostic: ConvergenceDiagnostic) -> dict[str, str]:
    return {"finding": diagnostic.finding, "cause": diagnostic.cause, "remedy": diagnostic.remedy}


def _format_initial_value_and_step_limit(settings: Settings) -> list[str]:
    """Format the initial value and step limit as one line, or none if the method has neither."""
    parts = []
    if settings.initial is not None:
        parts.append(f"initial value {format_compact(settings.initial)}")
    if settings.max_steps is not None:
        parts.append(
            f"step limit {settings.max_steps:,}" if settings.max_steps else "no step limit"
        )
    return [", ".join(parts).capitalize()] if parts else []


def _print_result(
    printer: Printer, result: Result, visited_mask: BoolArray, save_path: str | None
) -> None:
    """Print the settings, the greedy policy (or predicted values) and the run's statistics."""
    world, settings, decimals = result.world, result.settings, result.world.decimals + 2
    printer.print_lines(f"{settings.method.title} on {world.name}:  {settings.format_summary()}")
    printer.print_lines(*_format_initial_value_and_step_limit(settings), "")
    if result.policy is None or result.greedy_value is None:
        print_values(printer, world, result.values)
        true_value_text = format_number(result.true_values.start_value, decimals)
        estimate_text = format_number(result.start_estimate, decimals)
        pairs = [("Start value", f"{estimate_text}, exactly {true_value_text}")]
    else:
        print_policy(
            printer, world, result.policy, solve_optimal(world, settings.gamma).best, visited_mask
        )
        pairs = [
            ("Greedy policy", f"{format_number(result.greedy_value, decimals)}, exactly"),
            ("Optimum", format_number(result.optimal_value, decimals)),
        ]
        if loop_states := find_policy_path(world, result.policy).loop_states:
            loop_text = " → ".join(map(world.spec.format_state, loop_states[:8]))
            finish_text = f"it finishes with probability {result.finish_probability:.4g}"
            pairs.append(("Loop", f"at {loop_text}; {finish_text}"))
    if result.within_limit:
        pairs.append(("Time limit", format_time_limit_values(world, result.within_limit)))
    pairs.append(
        ("RMS error", f"{format_number(result.rms_error, decimals)} from {result.true_values.name}")
    )
    duration_text = format_duration(result.seconds)
    if result.sweeps is None:
        if result.seconds > 0.05:
            duration_text += f" ({format_count(result.steps / result.seconds)} a second)"
        counts = format_count(result.episodes, "episode"), format_count(result.steps, "step")
        pairs.append(("Trained", f"{', '.join(counts)}, in {duration_text}"))
    else:
        length_text = format_count(result.sweeps, settings.method.progress_unit)
        pairs.append(("Planned", f"{length_text} in {duration_text}"))
    if result.cut_episodes and world.is_continuing:
        pairs.append(("Episodes", f"{settings.max_steps:,} steps each (no terminal state)"))
    elif result.cut_episodes:
        truncated_text = format_count(result.cut_episodes, "episode")
        pairs.append(("Truncated", f"{truncated_text} at the step limit of {settings.max_steps:,}"))
    printer.print_lines("")
    printer.print_pairs(pairs + ([("Saved", save_path)] if save_path else []), wrap=not save_path)
    if result.shortfall:
        printer.print_paragraphs("", str(result.shortfall))
    print_introspection_summary(printer, [settings.method])

"""The `solve` command."""

from argparse import Namespace

from snaketd.cli.output import Printer, get_option_arguments, print_json
from snaketd.cli.plots import validate_plot_path, write_plot
from snaketd.cli.world_output import (
    build_time_limit_json_data,
    format_time_limit_values,
    print_action_mask,
    print_policy,
    print_values,
    to_state_list,
)
from snaketd.formatting import format_compact, format_count, format_number
from snaketd.rendering.figures.slide import is_gif
from snaketd.rendering.figures.world_slides import create_solution_slide
from snaketd.solvers.optimal import solve_optimal
from snaketd.training.solve import solve_with_options
from snaketd.worlds.catalog import load_world
lazy from snaketd.rendering.figures.run_slides import create_planning_slides
lazy from snaketd.training.configuration import create_settings

MAX_ANIMATED_SWEEP_COUNT = 5000  # without --method; a named planner's sweeps are all animated


def run_command(arguments: Namespace) -> None:
    """Solve a world, print its values and policy, and draw them if `--plot` is given."""
    world, plot_file = load_world(arguments.world), validate_plot_path(arguments)
    options = {
        **get_option_arguments(arguments),
        "sweeps": arguments.sweeps,
        "policy": arguments.policy,
    }
    gamma, solution, planner, sweep_count, policy_name, policy_probabilities = solve_with_options(
        world, arguments.method, options
    )
    if plot_file and is_gif(plot_file):
        default_method_name = (
            "value-iteration" if policy_probabilities is None else "policy-evaluation"
        )
        settings = create_settings(world, arguments.method or default_method_name, options)
        write_plot(
            arguments,
            create_planning_slides(world, settings, sweep_count or MAX_ANIMATED_SWEEP_COUNT),
        )
    elif plot_file:
        write_plot(arguments, [create_solution_slide(solution, policy_name)])
    time_limit_values = solution.within_limit
    finish_probability = 1.0 if policy_probabilities is None else solution.finish_probability
    if arguments.json:
        data = {
            "world": world.name,
            "gamma": gamma,
            "actions": world.action_names,
            "action_names": world.action_names,
            "state_names": world.state_names,
            **build_time_limit_json_data(time_limit_values),
            "start_value": solution.start_value,
            "values": to_state_list(world, solution.values),
            "q": to_state_list(world, solution.q),
            "policy": to_state_list(world, solution.policy),
            "sweeps": sweep_count,
        }
        if policy_probabilities is not None:
            data |= {
                "probabilities": to_state_list(world, policy_probabilities),
                "finish_probability": finish_probability,
            }
        print_json(data)
        return
    printer, decimals = Printer(arguments), max(6, world.decimals)
    planner_suffix = ""
    if planner and sweep_count:
        length_text = format_count(sweep_count, planner.progress_unit)
        planner_suffix = f", by {planner.title.lower()} in {length_text}"
    printer.print_lines(f"{world.name} at γ {format_compact(gamma)}{planner_suffix}", "")
    printer.print_lines(f"Values of the {policy_name} policy" if policy_name else "Optimal values")
    print_values(printer, world, solution.values)
    printer.print_lines("", "That policy" if policy_name else "Optimal policy")
    if policy_probabilities is None:
        print_policy(printer, world, solution.policy, tied_action_mask=solution.best)
    else:
        print_action_mask(
            printer, world, (policy_probabilities > 0) & world.decision_state_mask[:, None]
        )
    value_text = format_number(solution.start_value, decimals)
    if policy_name:
        optimal_value = solve_optimal(world, gamma).start_value
        value_text += f" (the optimum is {format_number(optimal_value, decimals)})"
    printer.print_lines("", f"Value from the start: {value_text}")
    if finish_probability < 1 and not world.is_continuing:
        printer.print_paragraphs(
            f"This policy may never end: it finishes with probability {finish_probability:.4g}."
        )
    if time_limit_values:
        printer.print_paragraphs(
            f"That is with no time limit; {format_time_limit_values(world, time_limit_values)}"
        )

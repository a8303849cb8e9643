"""The `worlds`, `methods` and `runs` commands."""

import sys
from argparse import Namespace

from snaketd.algorithms.registry import METHODS, get_method_help
from snaketd.cli.output import Printer, print_json
from snaketd.files import get_data_directory
from snaketd.formatting import format_count, sanitize_text
from snaketd.training.checkpoint import list_runs
from snaketd.worlds.catalog import BUILTIN_WORLD_NAMES, load_named_world


def run_command(arguments: Namespace) -> None:
    handlers = {"worlds": _print_worlds, "methods": _print_methods, "runs": _print_saved_runs}
    handlers[arguments.command](arguments)


def _print_worlds(arguments: Namespace) -> None:
    worlds = [load_named_world(name) for name in BUILTIN_WORLD_NAMES]
    if arguments.json:
        entries = [
            {
                "name": world.name,
                "description": world.description,
                "gamma": world.gamma,
                "n_states": world.n_states,
                "action_names": world.action_names,
            }
            for world in worlds
        ]
        print_json({"worlds": entries})
        return
    other_world_sources = [
        ("snake:SEED", "A random board with ten two-way links."),
        ("FILE.toml", "Your own; start with: snaketd new cliff FILE.toml"),
        ("gym:ID", "A Gymnasium environment with a transition table."),
    ]
    Printer(arguments).print_pairs(
        [(world.name, world.description) for world in worlds] + other_world_sources
    )


def _print_methods(arguments: Namespace) -> None:
    if arguments.json:
        methods = [
            {
                "name": method.name,
                "kind": method.category,
                "summary": get_method_help(method).summary,
                "settings": method.option_names,
            }
            for method in METHODS.values()
        ]
        print_json({"methods": methods})
        return
    printer = Printer(arguments)
    for category in dict.fromkeys(method.category for method in METHODS.values()):
        printer.print_lines(category.capitalize())
        printer.print_pairs(
            (f"  {method.name}", get_method_help(method).summary)
            for method in METHODS.values()
            if method.category == category
        )


def _print_saved_runs(arguments: Namespace) -> None:
    listings, load_errors = list_runs()
    for load_error in load_errors:
        print(f"snaketd: skipped {sanitize_text(load_error)}", file=sys.stderr)
    if arguments.json:
        runs = [
            {
                "path": str(listing.path),
                "world": listing.world,
                "method": listing.method,
                "episodes": listing.episode_count,
                "automatic": listing.is_autosave,
                "seconds": listing.elapsed_seconds,
            }
            for listing in listings
        ]
        print_json({"runs": runs, "skipped": load_errors})
    elif listings:
        pairs = []
        for listing in listings:
            length_text = format_count(listing.episode_count, "episode")
            pairs.append((f"{listing.method} on {listing.world}, {length_text}", str(listing.path)))
        Printer(arguments).print_pairs(pairs, wrap=False)
    else:
        Printer(arguments).print_lines(f"No saved runs in {get_data_directory('')}")

"""The entry point, which dispatches to a command and maps errors to exit statuses."""

import contextlib
import gc
import os
import sys
from importlib import import_module
lazy from importlib.metadata import version

from snaketd.cli.parser import parse_arguments
from snaketd.errors import InputError
from snaketd.formatting import sanitize_text

# The commands whose module has a different name. None stands for no command.
COMMAND_MODULES: dict[str | None, str] = {
    **dict.fromkeys((None, "play", "watch", "duel", "lab", "edit"), "app"),
    **dict.fromkeys(("compare", "sweep"), "compare"),
    **dict.fromkeys(("worlds", "methods", "runs"), "list"),
}


def main(argv: list[str]) -> int:
    """Run the command in `argv`, and return its exit status."""
    try:
        arguments = parse_arguments(argv)
        if arguments.version:
            print("snaketd", version("snaketd"))
            return 0
        name = COMMAND_MODULES.get(arguments.command, arguments.command)
        command = import_module(f"snaketd.cli.commands.{name}")
        return int(command.run_command(arguments) or 0)
    except InputError as error:
        print(f"snaketd: {sanitize_text(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("snaketd: interrupted", file=sys.stderr)
        return 130
    finally:
        # Looked up rather than imported, because most commands never load this module.
        if isolation_client := sys.modules.get("snaketd.autograder.isolation.client"):
            isolation_client.close_all_executors()


def run() -> None:
    """Run `main` as the console script, and exit the process."""
    # The matrices are small: more BLAS threads would only spin, and take cores from training.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # most objects from imports and rendering are long-lived
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    try:
        exit_status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        exit_status = 141
    except OSError as error:
        print(f"snaketd: {error}", file=sys.stderr)
        exit_status = 2
    with contextlib.suppress(OSError):
        sys.stderr.flush()
    # Output is flushed. A normal exit would wait for a busy compiler and spend 0.1 s unloading it.
    os._exit(exit_status)

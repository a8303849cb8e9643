"""The `prepare` command, which compiles the training loops into the cache in advance."""

import os
from argparse import Namespace

from snaketd.algorithms.registry import METHODS, find_method
from snaketd.api.arguments import parse_job_count
from snaketd.cli.output import Printer, print_json, show_progress_bar
from snaketd.errors import InputError
from snaketd.formatting import format_count
from snaketd.training.jit import cache
from snaketd.training.jit.loader import CompileError
from snaketd.training.jit.precompile import collect_common_kernel_keys, precompile_kernels
from snaketd.worlds.catalog import load_world

DEFAULT_WORLD_NAMES = ("snake", "cliff")
MAX_DEFAULT_JOB_COUNT = 8  # each compiler process takes a few hundred megabytes


def run_command(arguments: Namespace) -> None:
    """Compile the methods' training loops for the worlds, and print the cache's size and path."""
    worlds = [load_world(name) for name in arguments.worlds or DEFAULT_WORLD_NAMES]
    requested_methods = [find_method(name) for name in arguments.method] or METHODS.values()
    methods = [method for method in requested_methods if method.algorithm]  # excludes planners
    job_count = parse_job_count(arguments.jobs, MAX_DEFAULT_JOB_COUNT)
    *shared_directories, cache_directory = cache.create_directories()
    if not os.access(cache_directory, os.W_OK):
        raise InputError(
            f"cannot write to {cache_directory}; set NUMBA_CACHE_DIR to another directory"
        )

    kernel_keys, compiled_count = collect_common_kernel_keys(worlds, methods), 0
    try:
        with show_progress_bar() as on_progress:
            for new_kernel_count in precompile_kernels(kernel_keys, job_count):
                compiled_count += new_kernel_count
                on_progress(compiled_count / len(kernel_keys))
    except CompileError as error:
        raise InputError(f"compiling failed: {error}") from error
    if not all(cache.has_entry(kernel_key.cache_key) for kernel_key in kernel_keys):
        raise InputError(f"cannot store all compiled loops in {cache_directory}; is the disk full?")

    cache_size_bytes = cache.get_size_bytes()
    if arguments.json:
        print_json(
            {
                "methods": len(methods),
                "loops": compiled_count,
                "folder": str(cache_directory),
                "bytes": cache_size_bytes,
            }
        )
        return
    printer = Printer(arguments)
    printer.print_paragraphs(
        f"Ready: {format_count(len(methods), 'method')}, in {format_count(compiled_count, 'loop')}."
    )
    printer.print_paragraphs(
        f"The cache takes {cache_size_bytes / 1e6:.1f} MB, in {cache_directory}"
    )
    if shared_directories:
        printer.print_paragraphs(
            "This cache is yours alone. "
            f"To fill the shared one, run this as the owner of {shared_directories[0]}"
        )

"""Ahead-of-time compilation of the kernels that users are likely to need."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from queue import SimpleQueue
from typing import Any

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.settings import Settings
from snaketd.training.configuration import create_settings, filter_supported_options
from snaketd.training.jit import cache
from snaketd.training.jit.compiler_client import CompilerProcess
from snaketd.training.jit.loader import IRKey, KernelKey
from snaketd.training.trainer import Trainer
from snaketd.worlds.world import World

# Most exercises use constant values, which need other kernels than the decaying defaults.
CONSTANT_HYPERPARAMETERS = {"alpha": 0.1, "epsilon": 0.1}


def collect_common_kernel_keys(
    worlds: Iterable[World], methods: Iterable[Method]
) -> list[KernelKey]:
    """Return the distinct keys of the training loops that `methods` typically need in `worlds`.

    They cover interactive, single and multiple runs of each variant of a method, with default and
    with constant hyperparameters.
    """
    trainer_configs: tuple[dict[str, Any], ...] = (
        {"is_monitored": True},
        {},
        {"is_multi_run": True},
    )
    kernel_keys = (
        Trainer(world, settings, bucket_count=0, **trainer_config).kernel_key
        for world in worlds
        for method in methods
        for settings in _iter_common_settings(world, method)
        for trainer_config in trainer_configs
    )
    return list(dict.fromkeys(kernel_keys))


def _iter_common_settings(world: World, method: Method) -> Iterator[Settings]:
    """Yield each variant's settings, with default and with constant hyperparameters."""
    for variant_options in ({}, *({variant.option: variant.choice} for variant in method.variants)):
        for overrides in (
            variant_options,
            filter_supported_options(method, variant_options | CONSTANT_HYPERPARAMETERS),
        ):
            yield create_settings(world, method, overrides)


def precompile_kernels(kernel_keys: Iterable[KernelKey], job_count: int) -> Iterator[int]:
    """Fill the disk cache using `job_count` subprocesses.

    Yield the number of kernels that have become available since the previous yield.
    """
    missing_kernels: dict[IRKey, list[KernelKey]] = defaultdict(list)
    for kernel_key in kernel_keys:
        if cache.read_entry(kernel_key.cache_key) and cache.read_entry(kernel_key.ir_key.cache_key):
            yield 1
        else:
            missing_kernels[kernel_key.ir_key].append(kernel_key)

    compilers = [CompilerProcess() for _ in range(job_count)]
    idle_compilers: SimpleQueue[CompilerProcess] = SimpleQueue()
    for compiler in compilers:
        idle_compilers.put(compiler)

    def compile_group(kernel_group: list[KernelKey]) -> int:
        compiler = idle_compilers.get()
        try:
            for kernel_key in kernel_group:
                compiler.precompile(kernel_key)
        finally:
            idle_compilers.put(compiler)
        return len(kernel_group)

    pool = ThreadPoolExecutor(job_count)
    try:
        futures = [pool.submit(compile_group, group) for group in missing_kernels.values()]
        for future in as_completed(futures):
            yield future.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        for compiler in compilers:
            compiler.terminate()

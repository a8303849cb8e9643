"""Saving and loading of runs.

A run file is a zip archive of a JSON header and named numpy arrays, which `numpy.load` can also
open. Nothing is pickled.
"""

import contextlib
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from snaketd import validation
from snaketd.algorithms.common.monitor import ABSOLUTE_ERROR_COLUMN, ERROR_SMOOTHING_FACTOR
from snaketd.algorithms.common.rng import create_rngs, get_next_counter, mix_bits
from snaketd.algorithms.config.fixed_policy import FixedPolicy
from snaketd.algorithms.config.options import parse_seed
from snaketd.algorithms.registry import normalize_option_name
from snaketd.errors import InputError
from snaketd.files import (
    check_format_version,
    check_replaceable,
    get_data_directory,
    list_newest_files,
    remove_stale_temporary_files,
    write_atomically,
)
from snaketd.signals import defer_signals, unwind_on_signal
from snaketd.training import array_packing
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.snapshot import EvaluationPoint
from snaketd.training.policy_loading import COMPUTED_POLICY_NAMES
from snaketd.training.state import RunState
from snaketd.training.state_validation import is_run_state_valid
from snaketd.training.trainer import INITIAL_EPISODE_CAPACITY, MAX_EPISODE_CAPACITY, Trainer
from snaketd.worlds.world_file import create_world

Array = NDArray[Any]

FORMAT_VERSION = 1
RUN_FILE_SUFFIX = ".npz"
MAX_UNCOMPRESSED_BYTES = 1_000_000_000
MAX_HEADER_BYTES = 100_000_000
MAX_NAME_LENGTH = 60
MAX_AUTOSAVE_COUNT = 10
MAX_AUTOSAVE_BYTES = 50_000_000
DEFAULT_ELAPSED_SECONDS = 60  # assumed for a header without "seconds"

ERROR_WEIGHTS_KEY = "monitor.error_weights"
# These arrays have fewer rows in a run that was saved without monitoring.
MONITOR_SIZED_KEYS = ("monitor.errors", ERROR_WEIGHTS_KEY, "progress.curve")
# A file stores the monitor's last step inside the counters array, just before the last counter.
COUNTERS_KEY, LAST_STEP_KEY = "progress.clock", "monitor.last"
RNG_KEY = "generator"  # a file stores only the next counter and its hash


class SavedRun(NamedTuple):
    """The content of a run file."""

    trainer: Trainer
    evaluation_points: list[EvaluationPoint]


class SavedRunInfo(NamedTuple):
    """A summary of a run file, from its header."""

    path: Path
    world: str
    method: str
    episode_count: int
    is_autosave: bool
    elapsed_seconds: float  # time spent on the run in the Watch screen


def export_arrays(run: RunState) -> dict[str, Array]:
    """Return the arrays of `run`, with the keys and shapes that a run file uses."""
    arrays = dict(array_packing.iter_leaves(run))
    arrays[COUNTERS_KEY] = np.insert(arrays[COUNTERS_KEY], -1, arrays.pop(LAST_STEP_KEY))
    del arrays["progress.policies"]  # empty except in experiments
    counter = get_next_counter(run.rng)
    arrays[RNG_KEY] = np.array([counter, mix_bits(counter)], dtype=np.uint64)
    # A stack of tables is saved as one table with their rows interleaved.
    return {
        name: array.swapaxes(0, 1).reshape(-1, array.shape[2]) if array.ndim == 3 else array
        for name, array in arrays.items()
    }


def restore_arrays(run: RunState, read_array: Callable[[str], Array]) -> None:
    """Copy saved arrays into `run`: the inverse of `export_arrays`.

    `read_array` returns the array for a key. A wrong shape raises `ValueError`, and a wrong dtype
    `TypeError`.
    """
    targets = dict(array_packing.iter_leaves(run))
    for name, expected in export_arrays(run).items():
        saved_array = (
            _read_error_weights(read_array) if name == ERROR_WEIGHTS_KEY else read_array(name)
        )
        target = targets[name]
        if name in MONITOR_SIZED_KEYS:
            expected = target = target[: len(saved_array)]
        if saved_array.shape != expected.shape:
            raise ValueError(f"{name} has shape {saved_array.shape}, expected {expected.shape}")
        if name == COUNTERS_KEY:
            last_step_slice = slice(len(target) - 1, -1)
            np.copyto(targets[LAST_STEP_KEY], saved_array[last_step_slice], casting="equiv")
            saved_array = np.delete(saved_array, last_step_slice)
        elif name == RNG_KEY:
            saved_array = create_rngs(saved_array[:1].astype(np.uint64, casting="equiv"))
        elif target.ndim == 3:
            target = target.swapaxes(0, 1)
        np.copyto(target, saved_array.reshape(target.shape), casting="equiv")


def _read_error_weights(read_array: Callable[[str], Array]) -> Array:
    """Read the total weight of each state's moving average of TD errors.

    A file from version 0.2.0 or earlier lacks this array, so it is estimated from the visit counts,
    assuming one TD error per visit.
    """
    try:
        return read_array(ERROR_WEIGHTS_KEY)
    except KeyError:
        has_errors = read_array("monitor.errors")[:, ABSOLUTE_ERROR_COLUMN] > 0
        visit_counts = read_array("visits").sum(axis=1)[: len(has_errors)]
        return np.asarray(
            has_errors * (1 - (1 - ERROR_SMOOTHING_FACTOR) ** np.maximum(visit_counts, 1))
        )


def check_savable(trainer: Trainer) -> None:
    """Raise `InputError` if `trainer` runs a user's agent."""
    if trainer.settings.method.user_agent:
        raise InputError("your own agent cannot be saved: snaketd cannot see all of its state")


def serialize_run(
    trainer: Trainer, evaluation_points: list[EvaluationPoint], elapsed_seconds: float | None = None
) -> bytes:
    """Return the content of a run file for the trainer's first run."""
    check_savable(trainer)
    header = {
        "format": FORMAT_VERSION,
        "world": trainer.world.to_dict(),
        "method": trainer.settings.method.name,
        "settings": trainer.settings.format_options(),
        "seed": trainer.seed,
        "run": trainer.first_run_index,
        "episodes": trainer.episode_count,
        "watched": trainer.flags.is_monitored,
        "room": trainer.task.capacity,
        **({} if elapsed_seconds is None else {"seconds": elapsed_seconds}),
    }
    arrays = {
        **export_arrays(trainer.first_run),
        "marks": np.array(evaluation_points, dtype=float).reshape(-1, len(EvaluationPoint._fields)),
    }
    if isinstance(trainer.settings.policy, FixedPolicy):
        arrays["policy"] = trainer.settings.policy.probabilities
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        # Entries opened by name have a fixed timestamp, so equal runs give equal bytes.
        with archive.open("run.json", "w") as entry:
            entry.write(json.dumps(header).encode())
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w") as entry:
                np.save(entry, array, allow_pickle=False)
    return buffer.getvalue()


def save_run(
    path: Path,
    trainer: Trainer,
    evaluation_points: list[EvaluationPoint] | None = None,
    create_directory: bool = False,
) -> None:
    """Write the trainer's first run to `path` atomically."""
    write_atomically(
        path, serialize_run(trainer, evaluation_points or []), create_directory=create_directory
    )


@contextlib.contextmanager
def save_on_exit(path: Path, run: SavedRun) -> Iterator[None]:
    """Return a context that saves `run` to `path` when its block completes or is interrupted.

    An interruption is a signal or an `OSError`; other exceptions skip the save. On entry, raise
    `InputError` if the run cannot be saved or `path` cannot be replaced.
    """
    check_savable(run.trainer)
    check_replaceable(path, is_saved_run, "a saved run")
    with unwind_on_signal():
        try:
            yield
            save_run(path, *run)
        # After a hang-up, writing to the terminal raises OSError.
        except KeyboardInterrupt, SystemExit, OSError:
            with defer_signals():
                save_run(path, *run)
            raise


@contextlib.contextmanager
def _open_run_archive(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield a run file's archive and header.

    Any error that a corrupt file can cause, also inside the `with` block, becomes an `InputError`.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            uncompressed_bytes = sum(entry.file_size for entry in archive.infolist())
            if (
                uncompressed_bytes > MAX_UNCOMPRESSED_BYTES
                or archive.getinfo("run.json").file_size > MAX_HEADER_BYTES
            ):
                raise InputError(
                    f"uncompressed size exceeds {MAX_UNCOMPRESSED_BYTES // 10**6:,} MB "
                    f"({MAX_HEADER_BYTES // 10**6:,} MB for run.json)"
                )
            header = json.loads(archive.read("run.json"))
            check_format_version(header["format"], FORMAT_VERSION)
            yield archive, header
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
        MemoryError,
        OverflowError,
        SyntaxError,
        TokenError,
    ) as error:
        raise InputError(f"{path}: not a saved run, or damaged ({str(error)[:80]})") from None


def is_saved_run(path: Path) -> bool:
    """Return whether `path` is a zip file with a run's entries, even a corrupt or newer one."""
    with contextlib.suppress(zipfile.BadZipFile, OSError), zipfile.ZipFile(path) as archive:
        return {"run.json", "q.npy"} <= set(archive.namelist())
    return False


def load_run(path: Path, is_monitored: bool = False) -> SavedRun:
    """Load and validate a run file, or raise `InputError`.

    The trainer records the TD errors that the screens show if `is_monitored` is true or the saved
    run recorded them.
    """
    with _open_run_archive(path) as (archive, header):

        def read_array(name: str) -> Any:
            return np.load(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)

        world = create_world(header["world"])
        options = {normalize_option_name(name): text for name, text in header["settings"].items()}
        if options.get("policy", "random") not in COMPUTED_POLICY_NAMES:
            # Use the saved probabilities, so that a name from the file is never opened as a path.
            name = validation.validate_str("policy", options["policy"], 10_000)
            options["policy"] = FixedPolicy.from_probabilities(name, read_array("policy"))
        trainer = Trainer(
            world,
            create_settings(world, header["method"], options),
            parse_seed(header["seed"]),
            parse_seed(header["run"], "run"),
            is_monitored=is_monitored or bool(header["watched"]),
            capacity=validation.validate_int(
                "room", header["room"], INITIAL_EPISODE_CAPACITY, MAX_EPISODE_CAPACITY
            ),
        )
        restore_arrays(trainer.first_run, read_array)
        if not is_run_state_valid(world, trainer.settings, trainer.task, trainer.first_run):
            raise InputError("the run is damaged: its arrays contradict each other")
        return SavedRun(
            trainer, [EvaluationPoint(*row) for row in read_array("marks").astype(float).tolist()]
        )


def list_runs(
    directory_names: tuple[str, ...] = ("runs", "autosaves"),
) -> tuple[list[SavedRunInfo], list[str]]:
    """Return the saved runs, and an error message for each unreadable file.

    The runs are in the order of `directory_names`, and newest first within each directory.
    """
    run_infos, error_messages = [], []
    for directory_name in directory_names:
        for path in list_newest_files(get_data_directory(directory_name), RUN_FILE_SUFFIX):
            try:
                with _open_run_archive(path) as (_, header):
                    world, method = str(header["world"]["name"]), str(header["method"])
                    episode_count = int(header["episodes"])
                    seconds = float(header.get("seconds", DEFAULT_ELAPSED_SECONDS))
                is_autosave = directory_name == "autosaves"
                run_infos.append(
                    SavedRunInfo(path, world, method, episode_count, is_autosave, seconds)
                )
            except InputError as error:
                error_messages.append(str(error))
    return run_infos, error_messages


def get_named_run_path(name: str) -> Path:
    """Return the path in the data directory for a run called `name`, or raise `InputError`."""
    name = name.strip().removesuffix(RUN_FILE_SUFFIX)
    if (
        not name
        or len(name) > MAX_NAME_LENGTH
        or name.startswith(".")
        or re.search(r'[/\\:*?"<>|]', name)
        or not name.isprintable()
    ):
        raise InputError(
            f'a name has 1 to {MAX_NAME_LENGTH} characters, none of / \\ : * ? " < > |, '
            "and no leading dot"
        )
    return get_data_directory("runs") / f"{name}{RUN_FILE_SUFFIX}"


def write_autosave(name: str, content: bytes) -> None:
    """Write `content` as the autosave `name`, and prune the other autosaves.

    Those beyond `MAX_AUTOSAVE_COUNT` files or `MAX_AUTOSAVE_BYTES` in total are deleted.
    """
    directory = get_data_directory("autosaves")
    write_atomically(directory / f"{name}{RUN_FILE_SUFFIX}", content, create_directory=True)
    remove_stale_temporary_files(directory)
    # Delete only files with generated names. After the newest few, prefer the longest runs.
    autosaves = [
        run_info
        for run_info in list_runs(("autosaves",))[0]
        if re.fullmatch(r"\d{8}-\d{6}-[0-9a-f]{8}", run_info.path.stem)
    ]
    older = slice(MAX_AUTOSAVE_COUNT // 2, None)
    autosaves[older] = sorted(autosaves[older], key=lambda run_info: -run_info.elapsed_seconds)
    total_bytes = 0
    for rank, (path, *_) in enumerate(autosaves):
        with contextlib.suppress(OSError):
            total_bytes += path.stat().st_size
            if path.stem != name and (
                rank >= MAX_AUTOSAVE_COUNT or total_bytes > MAX_AUTOSAVE_BYTES
            ):
                path.unlink()

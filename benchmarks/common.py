"""Timing, Markdown table output and a large world, shared by the benchmarks."""

import random
import time
from pathlib import Path


def measure_step_rate(workload, repeat_count=3):
    """Return the highest rate, in steps per CPU second, of `repeat_count` calls of `workload`.

    `workload` must return its step count. It is first called once, untimed, as a warm-up.
    """
    workload()
    best_rate = 0.0
    for _ in range(repeat_count):
        start_time = time.process_time()
        step_count = workload()
        best_rate = max(best_rate, step_count / (time.process_time() - start_time))
    return best_rate


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|---" * len(cells) + "|")


def write_large_world(directory):
    """Write a slippery 100x100 grid with walls and cliffs, and return the file's path."""
    rng = random.Random(1)
    cells = ["S", *rng.choices(".#C", (90, 8, 2), k=9998), "G"]
    map_text = "\n".join("".join(cells[start : start + 100]) for start in range(0, 10_000, 100))
    path = Path(directory, "large.toml")
    path.write_text(f'slip = 0.1\nmap = """\n{map_text}\n"""\n')
    return str(path)

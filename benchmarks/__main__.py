"""The benchmark command line, which calls `run_benchmarks` in each module named as an argument."""

import argparse
import os
from importlib import import_module

# "peers" comes last: it imports JAX, after which forking is unsafe.
DEFAULT_SUITES = ("app", "commands", "methods", "peers")

parser = argparse.ArgumentParser(
    prog="python -m benchmarks", description="Benchmark snaketd and compare it with baselines."
)
parser.add_argument(
    "parts",
    nargs="*",
    metavar="PART",
    help=f"{', '.join(DEFAULT_SUITES)} (the default), defaults or soak",
)
parser.add_argument(
    "--limit",
    metavar="PROGRAM",
    help="for peers: a native program that takes RUNS EPISODES and prints its steps per second",
)
parser.add_argument("--method", action="append", help="for defaults: measure only this method")
parser.add_argument("--worlds", type=int, default=300, help="for defaults: the number of worlds")
arguments = parser.parse_args()
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
for suite in arguments.parts or DEFAULT_SUITES:
    print(f"\n## {suite}\n", flush=True)
    import_module(f"benchmarks.{suite}").run_benchmarks(arguments)

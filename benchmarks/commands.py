"""Wall-clock times of commands, with a cold and a warm compile cache, and of API calls.

A warm time is the best of up to three runs.
"""

import contextlib
import itertools
import json
import os
import random
import subprocess
import tempfile
import timeit
from functools import partial
from pathlib import Path

import snaketd
from benchmarks.common import print_header, print_row, write_large_world
from snaketd.formatting import format_duration
from tests.terminal.pseudo_terminal import SNAKETD_EXECUTABLE

STATE_COUNT = 10_000
# For each MDP topology, a function that samples a successor of `state` with `choose(sequence)`.
NEXT_STATE_SAMPLERS = {
    "random": lambda state, choose: choose(range(STATE_COUNT)),
    "chain": lambda state, choose: max(0, min(STATE_COUNT - 1, state + choose([-2, -1, 1, 2, 3]))),
    "torus": lambda state, choose: (state + choose([-100, -1, 1, 100])) % STATE_COUNT,
    "hubs": lambda state, choose: choose(
        [choose(range(5)), (state + 1) % STATE_COUNT, state // 2 * 2]
    ),
}
REPEAT_BUDGET_SECONDS = 1.5  # no repeat starts after this much time
# These never compile, so they have no cold time.
NON_COMPILING_COMMANDS = [
    "--help",
    "worlds",
    "learn --list",
    "solve snake",
    "solve blackjack --plot values.png",
    *(f"solve {name}.toml" for name in NEXT_STATE_SAMPLERS),
    "solve large.toml",
    "train large.toml --method value-iteration --plot sweeps.gif",
    "reproduce gambler",
    "worksheet --method sarsa --count 30",
    "review game.json",
    "check class/0.py --method q-learning",
    "grade class --method q-learning",
]
TRAINING_COMMANDS = [
    "train cliff --episodes 500",
    "compare walk5 --method td0 --runs 10 --episodes 100",
    "train snake",
    "train snake --plot run.gif",
    "train large.toml --method q-learning --episodes 2000 --save run.npz",
    "train --resume run.npz --episodes 100",
    "compare snake --runs 1000",
    "compare large.toml --runs 8 --episodes 20",
    "compare random.toml --method q-learning --runs 8",
    "sweep cliff --over alpha=0.1,0.3,0.5",
    "spread snake --state 50 --action d6",
    "reproduce dyna",
]


def write_mdp(topology):
    """Write a random MDP of `STATE_COUNT` states to `<topology>.toml` in the working directory.

    The last state is terminal. Every other state has 4 actions with 3 outcomes each.
    """
    random_choice = random.Random(1).choice
    lines = ['kind = "mdp"', "gamma = 0.99"]
    for state in range(STATE_COUNT - 1):
        lines.append(f"[states.s{state}]")
        for action in "abcd":
            outcomes = []
            for probability in (0.5, 0.3, 0.2):
                next_state = NEXT_STATE_SAMPLERS[topology](state, random_choice)
                reward = -random_choice(range(1, 9))
                outcomes.append(f'{{ p = {probability}, to = "s{next_state}", reward = {reward} }}')
            lines.append(f"{action} = [{', '.join(outcomes)}]")
    Path(f"{topology}.toml").write_text("\n".join([*lines, f"[states.s{STATE_COUNT - 1}]"]))


def run_manual_training_loop(step_count):
    env, agent = snaketd.make_env("cliff"), snaketd.make_agent("cliff", "q-learning")
    state, _ = env.reset()
    for _ in range(step_count):
        action = agent.sample_action(state)
        next_state, reward, terminated, truncated, _ = env.step(action)
        agent.update(state, action, reward, next_state, terminated)
        state = env.reset()[0] if terminated or truncated else next_state


SEED_COUNTER = itertools.count()
API_CALLS = {
    "`solve` a new 100-square board": lambda: snaketd.solve(f"snake:{next(SEED_COUNTER)}"),
    "`load_world` and `solve`, 10,000 states": lambda: snaketd.solve("large.toml"),
    "`train` for 500 cliff episodes": lambda: snaketd.train("cliff", "q-learning", 500),
    "`compare` 1,000 runs of 500 cliff episodes": lambda: snaketd.compare(
        "cliff", ["sarsa"], 1000, alpha=0.5, epsilon=0.1
    ),
    "the same for 100 runs on a new large board": lambda: snaketd.compare(
        f"board:large:{next(SEED_COUNTER)}", ["sarsa"], 100
    ),
    "`train` with 10,000 callbacks": lambda: snaketd.train(
        "cliff", "q-learning", 10_000, callback=lambda interim: None
    ),
    "`sweep` three step sizes": lambda: snaketd.sweep("cliff", ["sarsa"], {"alpha": [0.1, 0.3, 1]}),
    "a solution in a notebook": lambda: snaketd.solve("snake")._repr_html_(),
    "`plot` a solution": lambda: snaketd.solve("snake").plot().figure.canvas.draw(),
    "100,000 steps of `make_env` and `make_agent`": lambda: run_manual_training_loop(100_000),
}


def measure_best_time(workload):
    """Return the shortest of up to three timings of `workload`, formatted."""
    times = []
    while len(times) < 3 and sum(times) < REPEAT_BUDGET_SECONDS:
        times.append(timeit.timeit(workload, number=1))
    return format_duration(min(times))


def run_command(command_line, cache_directory="cache"):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(cache_directory).resolve())}
    subprocess.run(
        [SNAKETD_EXECUTABLE, *command_line.split()],
        check=True,
        capture_output=True,
        env=environment,
    )


def write_input_files(directory):
    """Write the worlds, the saved game and the 120 submissions that the commands read.

    `directory` must be the working directory.
    """
    write_large_world(directory)
    for name in NEXT_STATE_SAMPLERS:
        write_mdp(name)
    game = {"world": "cliff", "moves": [[36, 1, -100, 36]] * 100}
    Path("game.json").write_text(json.dumps(game))
    Path("class").mkdir()
    run_command("new agent class/0.py")
    agent_source = Path("class/0.py").read_text()
    for student_index in range(1, 120):
        Path(f"class/{student_index}.py").write_text(f"{agent_source}\nSTUDENT = {student_index}\n")


def run_benchmarks(_):
    with tempfile.TemporaryDirectory() as directory, contextlib.chdir(directory):
        write_input_files(directory)
        print_header("", "cold", "warm")
        for command_line in NON_COMPILING_COMMANDS:
            print_row(
                f"`{command_line}`", "", measure_best_time(partial(run_command, command_line))
            )
        for index, command_line in enumerate(TRAINING_COMMANDS):
            workload = partial(run_command, command_line, f"cache{index}")
            print_row(
                f"`{command_line}`",
                format_duration(timeit.timeit(workload, number=1)),
                measure_best_time(workload),
            )
        for name, call in API_CALLS.items():
            call()
            print_row(name, "", measure_best_time(call))

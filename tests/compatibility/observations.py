"""Collect the names and numbers that users depend on, for `record.py` and for the tests.

Every collector writes its scratch files to the current directory.
"""

import contextlib
import hashlib
import inspect
import io
import json
import os
import tomllib
import zipfile
from annotationlib import Format
from pathlib import Path
from unittest import mock

import numpy as np

import snaketd
from snaketd.cli.main import main
from snaketd.course.lessons.catalog import load_builtin_lessons
from snaketd.course.lessons.progress import save_progress
from snaketd.course.lessons.schema import VIEW_NAMES
from snaketd.course.lessons.templates import load_facts
from snaketd.course.lessons.validation import validate_lesson
from snaketd.games.game_file import load_game, save_game
from snaketd.games.race_file import load_race, save_race
from snaketd.screens.learn.step_view import PANELS_BY_NAME
from snaketd.training.checkpoint import serialize_run
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.jit import loader
from snaketd.training.trainer import Trainer
from tests.helpers import METHOD_VARIANTS

DATA_DIRECTORY = Path(__file__).parent / "data"
SAMPLES_DIRECTORY = Path(__file__).parent / "samples"
WORLD_PATH = DATA_DIRECTORY / "world.toml"
RUN_ARCHIVE_PATH = DATA_DIRECTORY / "runs.zip"
SEED = 3

EXTRA_VARIANTS = [
    ("sarsa", {"temperature": 1}),
    ("q-learning", {"alpha": "0.5:0.1:100", "epsilon": "0.5:0.1:100", "initial": 1}),
    ("expected-sarsa", {"temperature": 1}),
    ("mc", {"visits": "every"}),
    ("mc-prediction", {"visits": "every"}),
    ("mc-off-policy", {"sampling": "ordinary"}),
    ("sarsa-lambda", {"traces": "accumulating"}),
    ("q-lambda", {"traces": "accumulating"}),
    ("td-lambda", {"traces": "accumulating"}),
    ("actor-critic", {"lambda": 0}),
    ("gradient-sarsa", {"features": "one-hot"}),
    ("gradient-q", {"features": "network"}),
    ("td0", {"policy": "optimal"}),
    ("td0", {"policy": [1, 1, 2, 0, 0, 0]}),
    ("mc-off-policy", {"visits": "every", "epsilon": 0.1}),
]
# Each method and its settings, by a name such as "td0,batch=True".
CONFIGURATIONS = {
    ",".join([method, *(f"{key}={value}" for key, value in settings.items())]): (method, settings)
    for method, settings in [*METHOD_VARIANTS, *EXTRA_VARIANTS]
}

EXPERIMENT_FLAGS = "--runs 2 --episodes 3"
SPREAD_COMMAND = "spread world.toml --state 0,0 --action right --samples 20"
CSV_COMMANDS = [
    f"compare world.toml --method sarsa --method mc {EXPERIMENT_FLAGS}",
    f"compare walk5 --method td0 {EXPERIMENT_FLAGS}",
    f"compare world.toml --method sarsa --measure steps {EXPERIMENT_FLAGS}",
    f"compare world.toml --method sarsa --measure value --tolerance 1 {EXPERIMENT_FLAGS}",
    f"compare world.toml --method sarsa --measure action:0:right {EXPERIMENT_FLAGS}",
    "compare world.toml --method sarsa --measure total-reward --runs 2 --steps 50",
    f"sweep world.toml --method sarsa --over alpha=0.1,0.5 {EXPERIMENT_FLAGS}",
    f"sweep walk5 --method n-step-td --over alpha=0.1,0.5 --over n=1,2 {EXPERIMENT_FLAGS}",
    SPREAD_COMMAND,
    f"{SPREAD_COMMAND} --during-training --episodes 5",
    f"{SPREAD_COMMAND} --bootstrap sarsa --episodes 5",
    "reproduce gridworld",
    "reproduce max-bias --runs 2",
]
JSON_COMMANDS = [
    *CSV_COMMANDS,
    "worlds",
    "methods",
    "runs",
    "reproduce",
    "solve world.toml",
    "solve limited.toml --policy random",
    "solve world.toml --method value-iteration",
    "train world.toml --episodes 3",
    "train limited.toml --episodes 3",
    "train limited.toml --episodes 1 --max-steps 1",
    "train walk5 --method td0 --episodes 3",
    "train world.toml --method policy-iteration",
    "train world.toml --agent class/agent.py --episodes 2",
    "train --resume data/snaketd/runs/saved.npz --episodes 1",
    "review game.json",
    "review race.json",
    "review unfinished-race.json",
    "learn --list",
    "worksheet --method sarsa --seed 1",
    "worksheet --method mc --seed 1 --out sheets",
    "worksheet --method value-iteration --seed 1",
    "check class/agent.py --method q-learning",
    "check class/agent.py --method sarsa",
    "grade class --method q-learning",
    "prepare world.toml --method value-iteration",
    "new cliff",
    "new agent copy.py",
    "new exercise --method sarsa",
]

# The attributes that README.md and docs/ promise, by the object that has them.
EXPERIMENT_ATTRIBUTES = "data rows plot"
DOCUMENTED_ATTRIBUTES = {
    "World": "n_states n_actions state_names action_names gamma terminal table time_limit plot",
    "World.table": "probability next_state reward terminated",
    "Solution": "start_value values q policy best finish_probability within_limit sweeps "
    "probabilities plot",
    "Solution.within_limit": "steps optimal_value policy_value",
    "Result": "episodes steps seconds values rms_error optimal_value returns shortfall q policy "
    "greedy_value finish_probability within_limit cut_episodes sweeps plot",
    "Result.shortfall": "finding cause remedy",
    "Interim": "episodes steps returns values q policy greedy_value rms_error plot",
    "Comparison": "labels mean_return stderr curve curve_stderr at greedy_value rms_error "
    f"late_return looping_share steps seconds {EXPERIMENT_ATTRIBUTES}",
    "SweepResult": f"mean stderr diverged_share over {EXPERIMENT_ATTRIBUTES}",
    "SpreadResult": f"exact trade_off targets {EXPERIMENT_ATTRIBUTES}",
    "Reproduction": "agrees expected parts",
    "Reproduction.expected": "what expected allowed found agrees",
    "Reproduction.parts": "values chosen plot",
    "Verdict": "passed score parts message difference calculation mistake advice understood",
    "Verdict.parts": "name score weight message",
    "make_env": "reset step close observation_space action_space P",
    "make_env.action_space": "n sample",
    "make_agent": "sample_action predict_action update Q_table",
}


@contextlib.contextmanager
def disable_compilation():
    """Run every method in the interpreter, whatever earlier tests have compiled."""
    with (
        mock.patch.dict(loader.loaded_kernels, clear=True),
        mock.patch.object(loader, loader.load_kernel.__name__),
    ):
        yield


def read_pins(name):
    return json.loads((DATA_DIRECTORY / f"{name}.json").read_text(encoding="utf-8"))


def compute_digest(numbers):
    """Hash the exact values. Adding 0.0 makes -0.0 and 0.0 hash alike."""
    values = np.nan_to_num(np.asarray(numbers, dtype="<f8"), nan=1e300) + 0.0
    return hashlib.sha256(values.tobytes()).hexdigest()[:16]


def compute_table_digest(result, name):
    table = result.values if result.q is None else result.q
    # Batch methods solve a linear system, whose last bits depend on the BLAS kernel.
    return compute_digest(table.round(9) if "batch" in name else table)


def compute_training_digest(name):
    method, settings = CONFIGURATIONS[name]
    return compute_table_digest(snaketd.train(str(WORLD_PATH), method, 20, SEED, **settings), name)


def create_configured_trainer(name, is_monitored=True):
    """Create a trainer for the entry `name` of `CONFIGURATIONS`."""
    method, options = CONFIGURATIONS[name]
    world = snaketd.load_world(str(WORLD_PATH))
    return Trainer(world, create_settings(world, method, options), SEED, is_monitored=is_monitored)


def compute_explanation_digests(name):
    """Hash the numbers that explain each of 60 steps: the target's terms, then the changes."""
    stepper, terms, changes = Stepper(create_configured_trainer(name)), [], []
    for step in range(60):
        stepper.advance(1)
        explanation = stepper.explanation
        terms += [step, *(number for _, *numbers in explanation.target_terms for number in numbers)]
        changes += [step, *(number for change in explanation.changes for number in change)]
    return {"terms": compute_digest(terms), "changes": compute_digest(changes)}


def create_saved_run(name, is_monitored):
    """Return the file content of a run that stopped in the middle of an episode."""
    trainer = create_configured_trainer(name, is_monitored)
    stepper = Stepper(trainer) if is_monitored else trainer
    stepper.advance(80)
    while trainer.first_run.progress.counters.episode_step < 2:
        stepper.advance(1)
    if is_monitored:
        return serialize_run(trainer, stepper.evaluation_points, elapsed_seconds=1.5)
    return serialize_run(trainer, [])


def read_saved_run(file_name):
    with zipfile.ZipFile(RUN_ARCHIVE_PATH) as archive:
        return archive.read(file_name)


def compute_resumed_digest(file_name):
    Path("run.npz").write_bytes(read_saved_run(file_name))
    return compute_table_digest(snaketd.resume("run.npz", 5), file_name)


def list_key_paths(value, prefix=""):
    """List the paths of all keys in a JSON value. The items of a list share the path `name[]`."""
    paths = set()
    if isinstance(value, dict):
        for key, child in value.items():
            path = f"{prefix}.{key}" if prefix else key
            paths.update(list_key_paths(child, path) or [path])
    elif isinstance(value, list):
        for child in value:
            paths.update(list_key_paths(child, f"{prefix}[]"))
    return sorted(paths)


def run_command(line):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert main(line.split()) in (0, 1), line
    return output.getvalue()


def create_input_files():
    """Write the files that the commands name. XDG_DATA_HOME must be `./data`."""
    world_text = WORLD_PATH.read_text(encoding="utf-8")
    Path("world.toml").write_text(world_text)
    Path("limited.toml").write_text(f"time_limit = 20\n{world_text}")
    for name in ("game", "race"):
        (SAMPLES_DIRECTORY / f"{name}-format-1.json").copy(f"{name}.json")
    race = json.loads(Path("race.json").read_text())
    race.update({"you": [[]], "learner": [[]], "given_up_at": []})
    Path("unfinished-race.json").write_text(json.dumps(race))
    Path("class").mkdir()
    Path("class/notes.txt").write_text("Not a submission.")
    run_command("new agent class/agent.py")
    run_directory = Path(os.environ["XDG_DATA_HOME"], "snaketd", "runs")
    run_directory.mkdir(parents=True)
    (run_directory / "saved.npz").write_bytes(read_saved_run("sarsa.npz"))


def collect_json_keys(line):
    return list_key_paths(json.loads(run_command(f"{line} --json")))


def collect_csv_header(line):
    return run_command(f"{line} --csv").splitlines()[0]


def write_lesson_progress():
    """Finish the first lesson, and return the path of its progress file."""
    save_progress(validate_lesson(load_builtin_lessons()[0]))
    (path,) = Path(os.environ["XDG_DATA_HOME"], "snaketd", "lessons").glob("*.json")
    return path


def collect_file_keys():
    """Return the keys of each file type, as the current code writes it."""
    save_game(Path("new-game.json"), load_game(Path("game.json")))
    save_race(Path("new-race.json"), load_race(Path("race.json")))
    run_command("check class/agent.py --method sarsa --gradescope results.json")
    run_command("grade class --method q-learning --csv grades.csv")
    with zipfile.ZipFile(io.BytesIO(create_saved_run("sarsa", is_monitored=True))) as archive:
        header = json.loads(archive.read("run.json"))
    contents = {
        "run.json": header,
        "game": json.loads(Path("new-game.json").read_text()),
        "race": json.loads(Path("new-race.json").read_text()),
        "progress": json.loads(write_lesson_progress().read_text()),
        "gradescope": json.loads(Path("results.json").read_text()),
    }
    world_names = [world["name"] for world in json.loads(run_command("worlds --json"))["worlds"]]
    for name in [*world_names, "limited.toml"]:
        contents[f"world {name}"] = tomllib.loads(
            json.loads(run_command(f"new {name} --json"))["text"]
        )
    keys = {name: list_key_paths(content) for name, content in contents.items()}
    return {**keys, "gradebook": Path("grades.csv").read_text("utf-8-sig").splitlines()[0]}


def format_signature(function):
    """Format the parameters' names, kinds and defaults, without annotations."""
    signature = inspect.signature(function, annotation_format=Format.STRING)
    parameters = [
        parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()
    ]
    return str(inspect.Signature(parameters))


def collect_signatures():
    """Return the public names, with the signature of each function and documented method."""
    public_objects = {name: getattr(snaketd, name) for name in snaketd.__all__}
    for owner_name, owner, method_names in [
        ("make_env", snaketd.make_env("cliff"), ["reset", "step", "close"]),
        ("make_agent", snaketd.make_agent("cliff"), ["sample_action", "predict_action", "update"]),
        ("World", snaketd.load_world("cliff"), ["plot"]),
    ]:
        public_objects |= {f"{owner_name}.{name}": getattr(owner, name) for name in method_names}
    return {
        name: f"class {value.__name__}" if inspect.isclass(value) else format_signature(value)
        for name, value in public_objects.items()
    }


def create_public_objects():
    """Return an object for each key of DOCUMENTED_ATTRIBUTES."""
    world, interims = snaketd.load_world("limited.toml"), []
    solution, reproduction = snaketd.solve(world, policy="random"), snaketd.reproduce("gridworld")
    result = snaketd.train(world, episodes=1, max_steps=1)
    snaketd.train(world, episodes=1, callback=interims.append)
    verdict, environment = snaketd.check("class/agent.py", "sarsa"), snaketd.make_env(world)
    return {
        "World": world,
        "World.table": world.table,
        "Solution": solution,
        "Solution.within_limit": solution.within_limit,
        "Result": result,
        "Result.shortfall": result.shortfall,
        "Interim": interims[0],
        "Comparison": snaketd.compare(world, ["sarsa"], 2, 3),
        "SweepResult": snaketd.sweep(world, "sarsa", {"alpha": [0.1, 0.5]}, runs=2, episodes=3),
        "SpreadResult": snaketd.spread(world, 0, "right", 20),
        "Reproduction": reproduction,
        "Reproduction.expected": reproduction.expected[0],
        "Reproduction.parts": reproduction.parts[0],
        "Verdict": verdict,
        "Verdict.parts": verdict.parts[0],
        "make_env": environment,
        "make_env.action_space": environment.action_space,
        "make_agent": snaketd.make_agent(world),
    }


def collect_lesson_names():
    """Return what lesson files may name. A fact maps to its [minimum, maximum] argument count."""
    facts = {}
    for name, function in sorted(load_facts().items()):
        _, *parameters = inspect.signature(function).parameters.values()
        required_count = sum(parameter.default is parameter.empty for parameter in parameters)
        facts[name] = [required_count, len(parameters)]
    return {"facts": facts, "show": sorted(VIEW_NAMES), "panels": list(PANELS_BY_NAME)}

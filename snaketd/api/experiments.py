"""The experiments' API: `compare`, `sweep`, `spread` and `reproduce`."""

from collections.abc import Iterable, Mapping

from snaketd import validation
from snaketd.algorithms.config.options import format_option_value, parse_seed
from snaketd.algorithms.registry import normalize_option_name
from snaketd.api.arguments import (
    FileName,
    Methods,
    Setting,
    normalize_options,
    parse_job_count,
    parse_optional_float,
    parse_optional_int,
    to_optional_list,
    unwrap_numpy_scalar,
    validate_optional_text,
)
from snaketd.api.methods import resolve_method_configs
from snaketd.errors import InputError, create_unknown_name_error, quote_value
from snaketd.experiments.experiment import (
    DEFAULT_EPISODE_COUNT,
    DEFAULT_METHODS,
    DEFAULT_RUN_COUNT,
    MAX_EPISODES_PER_RUN,
    MAX_RUN_COUNT,
    MAX_STEPS_PER_RUN,
    Experiment,
    MethodConfig,
    parse_sweep,
    validate_sweeps,
)
from snaketd.experiments.jobs import Job, create_job, run_job
from snaketd.experiments.runner import ExperimentRunner
from snaketd.experiments.target_spread import (
    DEFAULT_SAMPLE_COUNT,
    MAX_SAMPLE_COUNT,
    SpreadExperiment,
    SpreadRunner,
)
from snaketd.training.run import MAX_EPISODE_COUNT
from snaketd.worlds.catalog import WorldLike, load_world
lazy from snaketd.api.results import (
    Comparison,
    MapResult,
    Reproduction,
    SpreadResult,
    SweepResult,
    create_experiment_result,
)
lazy from snaketd.experiments.map_presets import MAP_PRESETS, FigurePanel, MapPreset
lazy from snaketd.experiments.presets import (
    PRESET_NAMES,
    Preset,
    check_expectations,
    limit_experiment_size,
    load_preset,
)
lazy from snaketd.worlds.env import validate_index

Sweeps = list[tuple[str, tuple[str, ...]]]


def compare(
    world: WorldLike,
    methods: Methods = DEFAULT_METHODS,
    runs: int = DEFAULT_RUN_COUNT,
    episodes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    *,
    measure: str | None = None,
    steps: int | None = None,
    tolerance: float | None = None,
    names: FileName | None = None,
    timeout: float | None = None,
    **settings: Setting,
) -> Comparison:
    """Train each method for many independent runs, and compare the results.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        methods: One or more method names, or agent classes, functions or files. A name may include
            settings for that method alone: `"sarsa:alpha=0.1"`.
        runs: The number of runs of each method.
        episodes: The number of episodes in each run (default 500).
        seed: The random seed.
        jobs: The number of threads; by default, the number of CPUs. Results do not depend on it.
        measure: `"return"`, `"steps"`, `"error"`, `"value"`, `"total-reward"` or
            `"action:STATE:ACTION"`. The default is `"total-reward"` if `steps` is given, `"error"`
            if all methods are prediction methods, and otherwise `"return"`.
        steps: The number of steps in a run. It replaces `episodes` for `"total-reward"`.
        tolerance: The distance from the exact value within which a run counts as converged.
        names: A TOML file that maps roles to the identifiers in your agent's code.
        timeout: The seconds that an agent file may take to load, or for one step (default 10).
        **settings: Settings for every method that supports them, such as `alpha=0.5`.

    Returns:
        The curves and summary statistics, with one row for each method.

    Raises:
        InputError: An argument is invalid, or no method supports one of `settings`.
    """
    method_configs = resolve_method_configs(methods, names, timeout)
    experiment = build_experiment(
        world, method_configs, settings, [], runs, episodes, steps, seed, measure, tolerance
    )
    run_job(runner := ExperimentRunner(experiment, parse_job_count(jobs)))
    return Comparison(runner)


def sweep(
    world: WorldLike,
    methods: Methods = DEFAULT_METHODS,
    over: Mapping[str, Iterable[Setting]] | str | Iterable[str] = (),
    runs: int = DEFAULT_RUN_COUNT,
    episodes: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
    *,
    measure: str | None = None,
    steps: int | None = None,
    tolerance: float | None = None,
    names: FileName | None = None,
    timeout: float | None = None,
    **settings: Setting,
) -> SweepResult:
    """Run `compare` for each value of one setting, or each pair of values of two.

    The arguments other than `over` are those of `compare`.

    Args:
        over: The settings and their values: `{"alpha": [0.1, 0.5]}`, or `"alpha=0.1,0.5"`.

    Returns:
        The measure's mean and standard error for each method and combination of values.

    Raises:
        InputError: An argument is invalid, or a method is a planner.
    """
    method_configs, sweeps = resolve_method_configs(methods, names, timeout), _parse_sweeps(over)
    experiment = build_experiment(
        world, method_configs, settings, sweeps, runs, episodes, steps, seed, measure, tolerance
    )
    run_job(runner := ExperimentRunner(experiment, parse_job_count(jobs)))
    return SweepResult(runner)


def build_experiment(
    world: WorldLike,
    method_configs: tuple[MethodConfig, ...],
    settings: Mapping[str, Setting],
    sweeps: Sweeps,
    runs: object,
    episodes: object,
    steps: object,
    seed: object,
    measure: object,
    tolerance: object,
) -> Experiment:
    """Validate the arguments of `compare`, `sweep` or `lab`, and return the experiment."""
    options = normalize_options(settings)
    episode_count = parse_optional_int("episodes", episodes, 1, MAX_EPISODES_PER_RUN)
    experiment = Experiment(
        load_world(world),
        method_configs,
        options,
        runs=parse_optional_int("runs", runs, 1, MAX_RUN_COUNT) or DEFAULT_RUN_COUNT,
        episodes=episode_count or DEFAULT_EPISODE_COUNT,
        seed=parse_seed(seed),
        sweep_values=validate_sweeps(sweeps, options),
        measure=validate_optional_text("measure", measure),
        tolerance=parse_optional_float("tolerance", tolerance, 0, 1e18),
        steps=parse_optional_int("steps", steps, 1, MAX_STEPS_PER_RUN),
    )
    if episode_count:
        experiment.raise_if_step_based()
    return experiment


def _parse_sweeps(over: object) -> Sweeps:
    """Return `over`, a mapping or one or more `NAME=A,B,C` strings, as (name, values) pairs."""
    usage_message = 'over must map a setting to its values, such as {"alpha": [0.1, 0.5]}'
    sweeps: Sweeps = []
    sweep_specs = over.items() if isinstance(over, Mapping) else to_optional_list(over) or [over]
    for sweep_spec in sweep_specs:
        match sweep_spec:
            case str():
                sweeps.append(parse_sweep(sweep_spec))
            case (str(name), values) if values := to_optional_list(values):
                value_texts = tuple(map(format_option_value, values))
                sweeps.append((normalize_option_name(name), value_texts))
            case _:
                raise InputError(f"{usage_message}, got {quote_value(over)}")
    if not sweeps:
        raise InputError(usage_message)
    return sweeps


def spread(
    world: WorldLike,
    state: int | str | tuple[int, int],
    action: int | str,
    samples: int = DEFAULT_SAMPLE_COUNT,
    seed: int = 0,
    *,
    during_training: bool = False,
    bootstrap: str | None = None,
    episodes: int | None = None,
    **settings: Setting,
) -> SpreadResult:
    """Sample the Monte Carlo returns and TD targets of one state-action pair.

    By default, each episode starts with that pair and then follows the optimal policy, and TD
    targets bootstrap from the exact values.

    Args:
        world: A `World`, or anything that `load_world` accepts.
        state: The state's index, name or `(row, column)`.
        action: The action's index or name.
        samples: The number of targets of each type.
        seed: The random seed.
        during_training: Whether to collect the targets while each method trains instead.
        bootstrap: The name of a method whose learned Q-table replaces the exact values.
        episodes: The number of training episodes, with `during_training` or `bootstrap`.
        **settings: `gamma`, `max_steps`, and `n` or `lambda_` to add n-step returns or λ-returns.
            Other settings require `during_training` or `bootstrap`.

    Returns:
        The exact action value, and the distribution of each type of target.

    Raises:
        InputError: An argument is invalid, or `action` can never be taken in `state`.
    """
    experiment = build_spread_experiment(
        world, state, action, samples, seed, during_training, bootstrap, episodes, settings
    )
    run_job(runner := SpreadRunner(experiment))
    return SpreadResult(runner)


def build_spread_experiment(
    world: WorldLike,
    state: object,
    action: object,
    samples: object,
    seed: object,
    during_training: object,
    bootstrap: object,
    episodes: object,
    settings: Mapping[str, Setting],
) -> SpreadExperiment:
    """Validate the arguments of `spread`, and return the experiment."""
    world, during_training = load_world(world), unwrap_numpy_scalar(during_training)
    if isinstance(state, tuple):  # (row, column)
        state = ",".join(map(str, state))
    state = world.parse_state(state) if isinstance(state, str) else state
    action = world.parse_action(action) if isinstance(action, str) else action
    return SpreadExperiment(
        world,
        validate_index("state", state, world.n_states),
        validate_index("action", action, world.n_actions),
        samples=parse_optional_int("samples", samples, 1, MAX_SAMPLE_COUNT) or DEFAULT_SAMPLE_COUNT,
        seed=parse_seed(seed),
        options=normalize_options(settings),
        during_training=validation.validate_bool("during_training", during_training),
        bootstrap=validate_optional_text("bootstrap", bootstrap),
        episodes=parse_optional_int("episodes", episodes, 1, MAX_EPISODE_COUNT),
    )


def reproduce(
    name: str, runs: int | None = None, seed: int = 0, jobs: int | None = None, **settings: Setting
) -> Reproduction:
    """Recompute a textbook figure, and compare it with the reference values.

    Args:
        name: The figure's name, as `snaketd reproduce` lists it.
        runs: The maximum number of runs, for a quicker and noisier result.
        seed: The random seed.
        jobs: The number of threads; by default, the number of CPUs.
        **settings: Rejected, as each figure has fixed settings.

    Returns:
        The figure's parts, and the checks against the reference values.

    Raises:
        InputError: An argument is invalid.
    """
    for keyword in settings:
        raise create_unknown_name_error("keyword", keyword, ("runs", "seed", "jobs"))
    preset, panels, part_jobs = build_reproduction_request(name, runs, seed, jobs)
    if isinstance(preset, MapPreset):
        map_results = [MapResult(preset.world, panel) for panel in panels]
        checks = [check for map_result in map_results for check in map_result.panel.checks]
        return Reproduction(preset.title, preset.source, map_results, checks)
    results, checks = [], []
    for part, job in zip(preset.parts, part_jobs, strict=True):
        checks += check_expectations(part, run_job(job))
        results.append(create_experiment_result(job))
    return Reproduction(preset.title, preset.source, results, checks)


def build_reproduction_request(
    name: object, runs: object, seed: object, jobs: object
) -> tuple[MapPreset | Preset, Iterable[FigurePanel], list[Job]]:
    """Validate the arguments of `reproduce`, and return `(preset, panels, jobs)`.

    For a figure of value maps (`MapPreset`), `panels` computes each map as it is iterated and
    `jobs` is empty. Otherwise `panels` is empty, and `jobs` has one unstarted job per figure part.
    """
    name = validation.validate_choice("figure", name, [*MAP_PRESETS, *PRESET_NAMES])
    max_run_count = parse_optional_int("runs", runs, 1, MAX_RUN_COUNT)
    seed, job_count = parse_seed(seed), parse_job_count(jobs)
    if map_preset := MAP_PRESETS.get(name):
        return map_preset, map_preset.iter_panels(seed, max_run_count), []
    preset = load_preset(name)
    parts = [
        part._replace(experiment=limit_experiment_size(part.experiment, max_run_count, seed))
        for part in preset.parts
    ]
    part_jobs = [create_job(part.experiment, job_count) for part in parts]
    return preset._replace(parts=parts), (), part_jobs

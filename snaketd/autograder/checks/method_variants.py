"""The right ways to take a method's name, and the settings that some code may be using."""

from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from snaketd.algorithms.common.method import CONTROL, Method
from snaketd.algorithms.config.options import ON, Options
from snaketd.algorithms.registry import OPTIONS, parse_options
from snaketd.autograder.checks.evidence import Evidence, Levels
from snaketd.autograder.checks.exercise import SETTINGS
from snaketd.autograder.checks.scopes import (
    EXPECTING,
    IMPORTANCE_SAMPLED,
    MONTE_CARLO,
    N_STEP,
    STEPWISE,
    TRACED,
    WATKINS,
    WHOLE_EPISODE,
)

# Outside these, a setting of the code's own choosing would leave part of the method untested.
RANGES = {
    "alpha": (1e-4, 1.0),
    "gamma": (0.05, 1.0),
    "lambda": (0.01, 1.0),
    "epsilon": (1e-4, 1.0),
    "temperature": (1e-4, 1e4),
    "n": (2, 100_000),
}
# Where a value comes from, if it is not fixed.
BEFORE, AFTER = "before", "after"  # an attribute, as it stood before or after each step
FITTED = "fitted"  # nothing shows it, so it is the constant that fits the tables
FALLING = "falling"  # nothing shows it, and it may be anything that never rises
BY_VISITS = "by visits"  # K / (visits + K - 1), where the value is K
LONGEST_HIDDEN_N = 10

Choice = dict[str, Any]  # values for some fields of a Reading


@dataclass(frozen=True)
class Reading:
    """One way of doing a method, with every choice that its name leaves open made."""

    values: Levels = field(default_factory=dict)
    sources: dict[str, str] = field(default_factory=dict)
    visits: str = ""
    traces: str = ""
    sampling: str = ""
    clears_siblings: bool = False  # a replacing trace zeroes those of the state's other actions
    backward: bool = False  # the updates that are due together are made latest first
    explores: str = "all"  # ε is spread over "all" actions, the "others", or the "worse" ones
    uniform: bool = False  # the behaviour policy ignores the table
    judges_late: bool = False  # whether an action is greedy is asked after the update
    shares_ties: bool = True  # all the best actions are greedy, and not just the first

    def fixing(self, values: Levels) -> Reading:
        sources = {name: source for name, source in self.sources.items() if name not in values}
        return replace(self, values={**self.values, **values}, sources=sources)

    def fitting(self, *names: str) -> Reading:
        return replace(self, sources=self.sources | dict.fromkeys(names, FITTED))

    def named(self, source: str) -> list[str]:
        return [name for name, each in self.sources.items() if each == source]


def settings_used(method: Method, known: Levels) -> list[str]:
    """The settings that the method's updates depend on."""
    names: list[str] = [
        name for name in ("gamma", "alpha", "lambda", "n") if name in method.option_names
    ]
    if EXPECTING.covers(method) or IMPORTANCE_SAMPLED.covers(method):
        names.append("temperature" if is_boltzmann(known) else "epsilon")
    return names


def is_boltzmann(known: Levels) -> bool:
    return "temperature" in known and "epsilon" not in known


def readings(method: Method, evidence: Evidence, options: Options) -> list[Reading]:
    """Every right reading that the user's `options` allow, the plainest first."""
    chosen = parse_options(options)
    names = settings_used(method, {**evidence.shown, **evidence.given})
    levels = list(product(*(_sources(name, method, evidence, chosen) for name in names)))
    ways = list(product(*_open_choices(method, names, chosen, evidence)))
    found = []
    for level, way in product(levels, ways):
        values = {name: value for name, (value, _) in zip(names, level, strict=True)}
        sources = {name: source for name, (_, source) in zip(names, level, strict=True) if source}
        reading = Reading(values, sources, **{key: each[key] for each in way for key in each})
        if len(reading.named(FALLING)) <= 1:  # one update cannot tell two unknowns apart
            found.append(reading)
    return sorted(found, key=lambda reading: len(reading.named(FALLING)))


def _sources(
    name: str, method: Method, evidence: Evidence, chosen: dict[str, Any]
) -> list[tuple[float, str]]:
    """The values that one setting may have, each with where it comes from."""
    given, shown = evidence.given.get(name), evidence.shown.get(name)
    known = shown if given is None else given
    if name == "alpha" and chosen.get("batch") == ON:
        return [(1, BY_VISITS)]
    if offset := getattr(chosen.get(name), "visit_offset", 0):
        return [(offset, BY_VISITS)]
    if name == "n" and known is None:
        return [(n, "") for n in range(int(RANGES["n"][0]), LONGEST_HIDDEN_N + 1)]
    found = [(SETTINGS[name], FITTED) if known is None else (known, "")]
    if name in ("gamma", "lambda", "n"):
        return found
    seen = {each.get(name) for moment in evidence.moments for each in moment[1:]}
    # An ε may be a placeholder until the first action is chosen, so any that moves is followed.
    if len(seen) > 1 and (given is None or given in seen or name != "alpha"):
        found = [(found[0][0], BEFORE), (found[0][0], AFTER), *found]
    averages = given is None or (MONTE_CARLO.covers(method) and name not in chosen)
    if name == "alpha" and averages:
        found.append((1, BY_VISITS))
    if STEPWISE.covers(method) and name != "temperature":
        found.append((1 if known is None else known, FALLING))
    return found


def _open_choices(
    method: Method, names: list[str], chosen: dict[str, Any], evidence: Evidence
) -> list[list[Choice]]:
    def either(name: str) -> list[Choice]:
        return [
            {name: each} for each in ([chosen[name]] if name in chosen else OPTIONS[name].choices)
        ]

    choices = [either(name) for name in ("visits", "sampling") if name in method.option_names]
    if TRACED.covers(method):
        traces = either("traces")
        if {"traces": "replacing"} in traces and method.category == CONTROL:
            traces.append({"traces": "replacing", "clears_siblings": True})
        choices.append(traces)
    if "epsilon" in names:
        other: Choice = {"explores": "worse"} if EXPECTING.covers(method) else {"uniform": True}
        choices.append([{}, {"explores": "others"}, other])
    if WATKINS.covers(method) or IMPORTANCE_SAMPLED.covers(method):
        late = IMPORTANCE_SAMPLED.covers(method)  # as the book does each
        choices.append([{"judges_late": late}, {"judges_late": not late}])
        if evidence.has_ties:  # the exercise has no ties; a real run has
            choices.append([{}, {"shares_ties": False}])
    elif N_STEP.covers(method) or WHOLE_EPISODE.covers(method):
        choices.append([{}, {"backward": True}])
    return choices

"""Judging the evidence against a method: the first wrong step, and the mistake behind it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from snaketd.algorithms.common.agent import NO_ACTION, Transition
from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.registry import METHODS, OPTIONS
from snaketd.algorithms.td import Q_LEARNING
from snaketd.autograder.checks.evidence import Evidence, Levels
from snaketd.autograder.checks.method_variants import (
    AFTER,
    BEFORE,
    BY_VISITS,
    FALLING,
    FITTED,
    RANGES,
    Reading,
    readings,
    settings_used,
)
from snaketd.autograder.checks.mistakes import MISTAKES
from snaketd.autograder.checks.reference_rule import short
from snaketd.autograder.checks.reference_rules import rule_of
from snaketd.autograder.checks.replaying import Fit, RuleReplay
from snaketd.autograder.checks.scopes import DOUBLE, DOUBLE_Q, DYNA_Q, EXPECTING, STEPWISE
from snaketd.autograder.checks.wrong_rules import AnyButTheWorst, AnyNextAction

_CUSTOMARY = (0.01, 0.05, 0.1, 0.2, 0.5, 0.8, 0.95, 0.99)  # values that people write into code
_UNTESTED = {
    "alpha": "nothing would be learnt",
    "gamma": "what comes later would never count",
    "lambda": "there would be no traces",
    "epsilon": "no action but the best would ever count",
    "temperature": "the policy would not be a softmax",
    "n": "that is the one-step method",
}


@dataclass
class Finding:
    """What is wrong with one part of some code, if anything."""

    complaint: str = ""
    mistake: str | None = None
    advice: str | None = None
    difference: dict[str, Any] | None = None
    calculation: list[str] = field(default_factory=list)
    instead: str = ""  # the title of another method, which the code does rightly


@dataclass
class Judgement:
    finding: Finding
    settings: dict[str, str] = field(default_factory=dict)
    updates: int = 0  # how many steps agreed before the first round that did not
    # For each round: whether it was right, or None if it rightly changed nothing.
    rounds: list[bool | None] = field(default_factory=list)
    reading: Reading = field(default_factory=Reading)


def judge(method: Method, evidence: Evidence, options: Options) -> Judgement:
    """`options` are those that the user fixed, such as which visits count."""
    if empty := empty_setting(method, evidence.given, evidence.shown):
        return Judgement(empty, rounds=[False] * len(evidence.rounds))
    replay = RuleReplay(method, rule_of(method), evidence)
    candidates = readings(method, evidence, options)
    fit = _best(replay, candidates)
    updates = sum(len(each.moments) for each in evidence.rounds[: fit.agreed])
    judgement = Judgement(Finding(), _described(fit.reading), updates, reading=fit.reading)
    for index, right in enumerate(replay.tables(replay.new_rule(fit.reading))):
        wrong = replay.differing(index, right) is not None
        judgement.rounds.append(not wrong if wrong or right != evidence.before(index) else None)
    if fit.agreed < len(evidence.rounds):
        judgement.finding = _first_difference(replay, fit)
        if evidence.finite:
            explained = next(_explanations(replay, candidates), (None, None))
            judgement.finding.mistake, judgement.finding.advice = explained
            judgement.finding.instead = _done_instead(method, evidence)
            if not judgement.finding.mistake and _draws_a_next_action(replay, judgement):
                judgement.finding.instead = METHODS["sarsa"].title
    return judgement


def _done_instead(method: Method, evidence: Evidence) -> str:
    """The one-step method that reproduces every table, such as last week's homework."""
    known = {**evidence.shown, **evidence.given}
    for other in METHODS.values() if not DOUBLE.covers(method) else ():
        alike = STEPWISE.covers(other) and other.category == method.category
        # With an ε that is free to be 0 or 1, Expected SARSA would be any max or mean.
        unfixed = EXPECTING.covers(other) and not {"epsilon", "temperature"} & set(known)
        if alike and not unfixed and other not in (method, DOUBLE_Q, DYNA_Q):
            steady = (each for each in readings(other, evidence, {}) if not each.named(FALLING))
            if _explaining(RuleReplay(other, rule_of(other), evidence), steady):
                return other.title
    return ""


def _draws_a_next_action(replay: RuleReplay, judgement: Judgement) -> bool:
    """Q-learning's max is mostly right by chance in a SARSA that never takes the action it drew."""
    method, evidence, rounds = replay.method, replay.evidence, judgement.rounds
    if method.algorithm != Q_LEARNING or rounds.count(True) <= rounds.count(False):
        return False
    drawn, never_worst = (
        _explaining(RuleReplay(method, rule, evidence), [judgement.reading])
        for rule in (AnyNextAction, AnyButTheWorst)
    )
    return bool(drawn) and not never_worst


def empty_setting(method: Method, given: Levels, shown: Levels) -> Finding | None:
    """A setting of the code's own at which a wrong rule could not be told from a right one."""
    for name in settings_used(method, {**shown, **given}):
        if name in given or name not in shown:
            continue
        low, high = (1, RANGES[name][1]) if (name, method) == ("n", DYNA_Q) else RANGES[name]
        if not low <= shown[name] <= high:
            symbol, why = OPTIONS[name].symbol, f", so {_UNTESTED[name]}" * (0 <= shown[name] < low)
            return Finding(
                f"Its own {symbol} is {short(shown[name])}{why}.",
                "empty-setting",
                f"{symbol} should be from {low:g} to {high:g}, or be taken as a parameter.",
            )
    return None


def _best(replay: RuleReplay, candidates: list[Reading]) -> Fit:
    """The first reading that explains everything, or else the plain one that agrees longest."""
    fits = []
    for reading in candidates:
        fit = replay.fit(reading)
        if fit.agreed == len(replay.evidence.rounds):
            return fit
        if not reading.named(FALLING):  # which would bend to the first slips, and hide them
            fits.append(fit)
    return max(fits, key=lambda fit: fit.agreed)


def _first_difference(replay: RuleReplay, fit: Fit) -> Finding:
    evidence, index = replay.evidence, fit.agreed
    rule = replay.new_rule(fit.reading)
    right = next(islice(replay.tables(rule), index, None))
    pair = replay.differing(index, right)
    assert pair
    rule = replay.new_rule(fit.reading)
    next(islice(replay.tables(rule, (index, pair)), index, None))
    (state, column), moments = pair, evidence.rounds[index].moments
    by_step = len(evidence.moments) == len(evidence.rounds)
    finding = difference(
        f"{'update' if by_step else 'episode'} {index + 1}" if evidence.rounds[1:] else "training",
        rule.entry(*pair),
        (state, column),
        (evidence.rounds[index].table[state][column], right[state][column]),
        [moment.step for moment in moments],
    )
    finding.calculation = rule.notes or [f"Nothing here should change {rule.entry(*pair)}."]
    return finding


def difference(
    when: str,
    entry: str,
    pair: tuple[int, int],
    values: tuple[float, float],
    steps: Iterable[Transition],
) -> Finding:
    """`values` are the code's and the right one."""
    yours, right = values
    digits = next((each for each in range(6, 17) if short(yours, each) != short(right, each)), 17)
    return Finding(
        f"After {when}, {entry} is {short(yours, digits)}; it should be {short(right, digits)}.",
        difference={
            "after": when,
            "state": pair[0],
            "action": pair[1],
            "yours": yours,
            "right": right,
            "steps": [_step_data(step) for step in steps],
        },
    )


def _step_data(step: Transition) -> dict[str, Any]:
    chosen = not step.terminated and step.next_action != NO_ACTION
    return {**step._asdict(), "next_action": step.next_action if chosen else None}


def _explanations(right: RuleReplay, candidates: list[Reading]) -> Iterator[tuple[str, str]]:
    """The name and advice of each mistake that reproduces every table."""
    method, evidence = right.method, right.evidence
    # A setting that is free at every step could be bent to fit the wrong mistake.
    candidates = [each for each in candidates if not each.named(FALLING)]
    for mistake in MISTAKES:
        if mistake.scope.covers(method):
            replay = RuleReplay(method, mistake.over(right.rule), evidence)
            if _explaining(replay, map(mistake.misread, candidates)):
                yield mistake.name, mistake.advice
    fixed = [name for name in candidates[0].values if name in {**evidence.given, **evidence.shown}]
    for name in fixed:
        if found := _explaining(right, _freed(name, candidates)):
            yield _wrong_setting(name, found, evidence)


def _freed(name: str, candidates: list[Reading]) -> Iterator[Reading]:
    for reading in candidates:
        if name == "n":
            yield from (reading.fixing({"n": n}) for n in range(2, 10))
        elif not reading.sources.get(name):
            yield reading.fitting(name)
            if name == "alpha":
                yield replace(
                    reading.fixing({name: 1}), sources=reading.sources | {name: BY_VISITS}
                )


def _explaining(replay: RuleReplay, candidates: Iterable[Reading]) -> Reading | None:
    fits = map(replay.fit, candidates)
    return next((fit.reading for fit in fits if fit.agreed == len(replay.evidence.rounds)), None)


def _wrong_setting(name: str, found: Reading, evidence: Evidence) -> tuple[str, str]:
    used, given = found.values[name], name in evidence.given
    text = "1/n" if found.sources.get(name) == BY_VISITS else short(used, 4)
    proper = evidence.given[name] if given else evidence.shown[name]
    written_in = used in (*_CUSTOMARY, evidence.shown.get(name)) or name == "n" or text == "1/n"
    return (
        "fixed-setting" if written_in else "wrong-setting",
        f"It learns as if {OPTIONS[name].symbol} were {text}, and not the {short(proper)} that "
        + ("it was given." if given else "it holds."),
    )


def _described(reading: Reading) -> dict[str, str]:
    words = {
        "": "{}",
        BY_VISITS: "{}/n",
        FITTED: "{} (inferred)",
        BEFORE: "{} (then as it changes)",
        AFTER: "{} (then as it changes)",
        FALLING: "falling (inferred)",
    }
    settings = {
        name: words[reading.sources.get(name, "")].format(short(value))
        for name, value in reading.values.items()
    }
    choices = {"visits": reading.visits, "traces": reading.traces, "sampling": reading.sampling}
    return settings | {name: choice for name, choice in choices.items() if choice}

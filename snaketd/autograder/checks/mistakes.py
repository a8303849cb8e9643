"""The known mistakes. Each is a right rule with one piece or one setting changed."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from snaketd.autograder.checks import scopes
from snaketd.autograder.checks import wrong_rules as wrong
from snaketd.autograder.checks.method_variants import Reading
from snaketd.autograder.checks.reference_rule import Textbook
from snaketd.autograder.checks.scopes import Scope

Misread = Callable[[Reading], Reading]


class Mistake(NamedTuple):
    name: str
    advice: str
    scope: Scope
    piece: type[Textbook] = Textbook
    misread: Misread = lambda reading: reading

    def over(self, rule: type[Textbook]) -> type[Textbook]:
        return rule if self.piece is Textbook else type(self.name, (self.piece, rule), {})


def _setting(name: str, value: float) -> Misread:
    return lambda reading: reading.fixing({name: value})


def _n_plus(extra: int) -> Misread:
    return lambda reading: reading.fixing({"n": max(1, reading.values["n"] + extra)})


def _visits(choice: str) -> Misread:
    return lambda reading: replace(reading, visits=choice)


def _traces(choice: str) -> Misread:
    return lambda reading: replace(reading, traces=choice, clears_siblings=False)


_ONE_TABLE = scopes.BOOTSTRAPPING._replace(double=False)
_LOOKING_AT_ALL = _ONE_TABLE._replace(ends_on=scopes.OFF_POLICY.ends_on + scopes.EXPECTING.ends_on)
_SAME_TABLE = (
    "One table both picks the next action and values it. "
    "The table that learns picks, and the other values."
)

MISTAKES = [
    Mistake(
        "no-update",
        "The table never changes. Does the update write to it?",
        scopes.EVERY,
        wrong.NoUpdate,
    ),
    Mistake(
        "integer-table",
        "The table holds integers, so every new value is cut to one.",
        scopes.EVERY,
        wrong.WholeNumbers,
    ),
    Mistake(
        "missing-gamma",
        "γ is missing: what comes later is discounted by gamma.",
        scopes.EVERY,
        misread=_setting("gamma", 1),
    ),
    Mistake(
        "no-bootstrap",
        "The target is only the reward; add γ times what comes later.",
        scopes.EVERY,
        misread=_setting("gamma", 0),
    ),
    Mistake(
        "missing-alpha",
        "α is missing: move part of the way to the target.",
        scopes.EVERY,
        misread=_setting("alpha", 1),
    ),
    Mistake("negated-reward", "The reward has the wrong sign.", scopes.EVERY, wrong.NegatedReward),
    Mistake(
        "missing-reward", "The reward is missing from the target.", scopes.EVERY, wrong.NoReward
    ),
    Mistake(
        "reward-discounted",
        "The first reward is discounted too; γ multiplies only what comes after it.",
        scopes.EVERY,
        wrong.DiscountedReward,
    ),
    Mistake(
        "old-value-not-subtracted",
        "The error is the target minus the old value.",
        scopes.EVERY,
        wrong.NoOldValue,
    ),
    Mistake(
        "error-reversed",
        "Values move away from their targets: the error is the target minus the old value.",
        scopes.EVERY,
        wrong.AwayFromTarget,
    ),
    Mistake(
        "value-overwritten",
        "The change replaces the old value; add it, with += and not =.",
        scopes.EVERY,
        wrong.Overwritten,
    ),
    Mistake(
        "bootstrap-past-end",
        "Bootstrapping past the end. Nothing follows it, so the later value is 0, and this "
        "table does not hold 0 there.",
        scopes.BOOTSTRAPPING,
        wrong.PastTheEnd,
    ),
    Mistake(
        "end-flag-flipped",
        "The test for the end is the wrong way round: it is at the end that nothing follows.",
        scopes.BOOTSTRAPPING,
        wrong.FlagFlipped,
    ),
    Mistake(
        "last-step-skipped",
        "An episode's last step teaches nothing here. Its target is its reward.",
        scopes.STEPWISE,
        wrong.EndSkipped,
    ),
    Mistake(
        "truncated-as-terminated",
        "A truncated episode was only cut short: its next state still has a value, so bootstrap"
        " on it.",
        scopes.BOOTSTRAPPING,
        wrong.CutAsEnd,
    ),
    Mistake(
        "max-for-next-action",
        "max in place of the next action: SARSA's target uses the action that is really taken "
        "next.",
        scopes.ON_POLICY,
        wrong.Largest,
    ),
    Mistake(
        "same-action",
        "The target takes this step's action again in the next state.",
        _ONE_TABLE._replace(kind=scopes.ON_POLICY.kind),
        wrong.SameAction,
    ),
    Mistake(
        "same-state",
        "The target looks at this state; it should look at the next.",
        scopes.BOOTSTRAPPING,
        wrong.SameState,
    ),
    Mistake(
        "argmax-for-max",
        "argmax in place of max: the target adds the best action's number, and not its value.",
        scopes.OFF_POLICY,
        wrong.IndexOfLargest,
    ),
    Mistake(
        "min-for-max",
        "The target takes the smallest next value, and not the largest.",
        scopes.OFF_POLICY,
        wrong.Smallest,
    ),
    Mistake(
        "next-action-for-max",
        "The next action's value is used, as in SARSA. This target does not depend on it.",
        _LOOKING_AT_ALL,
        wrong.NextAction,
    ),
    Mistake(
        "next-action-for-max",
        "The next action in place of the max, and no cuts: that is SARSA(λ).",
        scopes.WATKINS,
        wrong.SarsaTraces,
    ),
    Mistake(
        "max-for-expectation",
        "max in place of the expectation: exploratory actions count too, with probability ε / "
        "n_actions each.",
        scopes.EXPECTING,
        wrong.Largest,
    ),
    Mistake(
        "plain-mean",
        "The next values are averaged evenly; weight them by the ε-greedy probabilities.",
        scopes.EXPECTING,
        wrong.PlainMean,
    ),
    Mistake(
        "mean-for-max",
        "The target takes the mean of the next values, and not the largest.",
        scopes.OFF_POLICY,
        wrong.PlainMean,
    ),
    Mistake(
        "ties-not-shared",
        "Tied best actions share 1 - ε; each was given all of it.",
        scopes.EXPECTING,
        wrong.TiesEachGreedy,
    ),
    Mistake(
        "chances-short-of-one",
        "The probabilities add up to less than 1: the best action gets ε / n_actions as well as"
        " 1 - ε.",
        scopes.EXPECTING,
        wrong.GreedyShortOfItsShare,
    ),
    Mistake(
        "both-tables-learn",
        "Both tables learn from every step, or are one table. Draw one of them to learn.",
        scopes.DOUBLE,
        wrong.BothLearn,
    ),
    Mistake("same-table-picks-and-values", _SAME_TABLE, scopes.DOUBLE, wrong.OwnTableAlone),
    Mistake("same-table-picks-and-values", _SAME_TABLE, scopes.DOUBLE, wrong.OtherTableAlone),
    Mistake(
        "tables-swapped",
        "The tables have each other's jobs. The one that learns picks, and the other values.",
        scopes.DOUBLE,
        wrong.RolesSwapped,
    ),
    Mistake(
        "traces-not-cleared",
        "Traces are not cleared when an episode ends, so the next episode corrects this one.",
        scopes.TRACED,
        wrong.NeverCleared,
    ),
    Mistake(
        "traces-kept-when-cut",
        "Traces are not cleared when an episode is truncated.",
        scopes.TRACED,
        wrong.KeptWhenCut,
    ),
    Mistake(
        "missing-gamma",
        "γ is missing from the traces, which fade by γλ.",
        scopes.TRACED,
        wrong.NoGammaInFading,
    ),
    Mistake(
        "missing-lambda",
        "λ is missing: traces fade by γλ.",
        scopes.TRACED,
        misread=_setting("lambda", 1),
    ),
    Mistake(
        "no-traces",
        "Only the latest pair is updated; δ corrects every pair with a trace.",
        scopes.TRACED,
        misread=_setting("lambda", 0),
    ),
    Mistake(
        "wrong-traces",
        "These traces accumulate; replacing traces are set to 1.",
        scopes.TRACED,
        misread=_traces("accumulating"),
    ),
    Mistake(
        "wrong-traces",
        "These traces are replacing; accumulating traces add 1.",
        scopes.TRACED,
        misread=_traces("replacing"),
    ),
    Mistake(
        "traces-not-cut",
        "Watkins cuts the traces before an exploratory action.",
        scopes.WATKINS,
        wrong.NeverCut,
    ),
    Mistake(
        "cut-by-wrong-action",
        "It is the next action that decides the cut.",
        scopes.WATKINS,
        wrong.CutByThisAction,
    ),
    Mistake(
        "tail-not-updated",
        "When the episode ends, the last n - 1 pairs still need their updates.",
        scopes.N_STEP,
        wrong.TailDropped,
    ),
    Mistake(
        "short-episodes-dropped",
        "An episode of fewer than n steps teaches nothing here. When it ends, every step that "
        "waits is due.",
        scopes.N_STEP,
        wrong.ShortEpisodesDropped,
    ),
    Mistake(
        "n-off-by-one", "The return has one reward too many.", scopes.N_STEP, misread=_n_plus(1)
    ),
    Mistake(
        "n-off-by-one", "The return has one reward too few.", scopes.N_STEP, misread=_n_plus(-1)
    ),
    Mistake(
        "one-step-only",
        "Every return has one reward; it should have n.",
        scopes.N_STEP,
        misread=_setting("n", 1),
    ),
    Mistake(
        "wrong-visits",
        "This learns from every visit, not only the first.",
        scopes.MONTE_CARLO,
        misread=_visits("every"),
    ),
    Mistake(
        "wrong-visits",
        "This learns from first visits only, not from every one.",
        scopes.MONTE_CARLO,
        misread=_visits("first"),
    ),
    Mistake(
        "last-visit",
        "Going backward, the first time that a pair is met is its last visit. First-visit wants"
        " the earliest.",
        scopes.UNWEIGHTED,
        wrong.LastVisit,
    ),
    Mistake(
        "visits-by-state",
        "A first visit is the first to the (state, action) pair, not to the state.",
        scopes.UNWEIGHTED_CONTROL,
        wrong.VisitsByState,
    ),
    Mistake(
        "returns-summed-forward",
        "G sums the rewards before a step. It should sum those after it, so go through the "
        "episode backward.",
        scopes.UNWEIGHTED,
        wrong.ReturnsSummedForward,
    ),
    Mistake(
        "cut-episode-dropped",
        "A truncated episode still teaches its cut return.",
        scopes.MONTE_CARLO,
        wrong.CutDropped,
    ),
    Mistake(
        "ratio-starts-early",
        "For Q the ratios start at the next step: the last step has weight 1.",
        scopes.IMPORTANCE_SAMPLED,
        wrong.OwnRatio,
    ),
    Mistake(
        "no-importance-sampling",
        "The returns are not weighted by their ratios.",
        scopes.IMPORTANCE_SAMPLED,
        wrong.NoRatios,
    ),
]

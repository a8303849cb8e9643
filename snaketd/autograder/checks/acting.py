"""Judging the actions that an agent takes, as it explores and when it counts.

docs/checking.md adds up the chance that these tests fail a right agent.
"""

import math

from snaketd.autograder.checks import exercise
from snaketd.autograder.checks.action_sampler import MOST_EPISODES, OTHERS, ActionTally, Audition
from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.binomial_tests import plausible, too_few, too_many
from snaketd.autograder.checks.exercise import N_ACTIONS
from snaketd.autograder.checks.method_variants import is_boltzmann
from snaketd.autograder.checks.reference_rule import short
from snaketd.autograder.checks.update_check import Finding

_TELLING_EPSILON = 0.33  # up to here, a flipped test strays far more often than a right one
_FEWEST_DRAWS, _MOST_DRAWS, _STRAYS_WANTED = 1000, 3000, 200
_NAMING_DRAWS, _NEWCOMERS, _PREDICTIONS = 6000, 150, 25
ADVICE = {
    "epsilon-flipped": "The ε test is the wrong way round: ε is the chance of a random action.",
    "always-random": "Every action is random. With chance 1 - ε, take the best.",
    "argmin": "It prefers the smallest value; take the action with the largest.",
    "never-explores": "It never explores. With chance ε, take a random action.",
    "action-never-explored": "A random action is any of them. Check the range of the draw.",
}


class Acting:
    def __init__(self, candidate: Candidate, uniform: bool = False) -> None:
        """`uniform`: its updates are weighted for a behaviour policy that ignores the table."""
        self.uniform = uniform
        # At ε = 0.5 a flipped test would look right, and at 0 or 1 there is nothing to compare.
        candidate.explore_by(exercise.SETTINGS["epsilon"])
        self.candidate, self.audition = candidate, Audition(candidate, seed=1)
        self.audition.teach()
        self.sample = self.audition.agent.name_of("sample")
        self.praise = ""

    def predicting(self) -> Finding:
        name = self.audition.agent.name_of("predict")
        if not self.audition.ranked:
            return Finding(f"No state came to have one best action, so {name} could not be tried.")
        picks = [
            (state, self.audition.agent.predict_action(state))
            for state in list(self.audition.ranked) * _PREDICTIONS
        ]
        ranks = [self.audition.ranked[state].index(action) for state, action in picks]
        if not any(ranks):
            return Finding()
        state, action = picks[next(at for at, rank in enumerate(ranks) if rank)]
        values = ", ".join(short(value, 4) for value in self.audition.rows[state])
        return Finding(
            f"{name}({state}) gave {action}, but the values there are {values}.",
            "not-greedy",
            ADVICE["argmin"]
            if min(ranks) == N_ACTIONS - 1
            else f"{name} should always give an action with the largest value.",
        )

    def exploring(self) -> Finding:
        audition = self.audition
        if not audition.ranked:
            return Finding(
                f"No state came to have one best action, so {self.sample} could not be tried."
            )
        if self.uniform:
            return self._uniformly()
        if overridden := self._overridden():
            return overridden
        if (
            max(audition.taught_at.get("epsilon", 0), audition.levels().get("epsilon", 0))
            > _TELLING_EPSILON
        ):
            audition.age(until=_TELLING_EPSILON)
        tally = self._tally()
        if _strays_too_often(tally):
            tally = self._once_older(tally)
        self.praise = f"{self.sample} took the best action {_share(tally.by_rank[0], tally)}."
        if self._epsilon_is_greed(tally):
            self.praise += " Its ε is the chance of being greedy."
            return Finding()
        if _strays_too_often(tally) or self._strays_too_seldom(tally):
            return self._wrong_rate(tally)
        if tally.epsilon >= tally.draws > 0:
            complaint = f"Its own ε is still 1 after {MOST_EPISODES:,} episodes."
            return Finding(complaint, "always-random", ADVICE["always-random"])
        return self._neglected_action(tally)

    def _tally(self) -> ActionTally:
        epsilon = self.audition.levels().get("epsilon", 0)
        wanted = _STRAYS_WANTED / (epsilon * OTHERS) if epsilon > 0 else _MOST_DRAWS
        return self.audition.draw(int(min(_MOST_DRAWS, max(_FEWEST_DRAWS, wanted))))

    def _once_older(self, tally: ActionTally) -> ActionTally:
        """It may explore hard at first, by a rule of its own."""
        young, self.audition = self.audition, Audition(self.candidate, seed=3)
        self.audition.age(until=None)
        older = self._tally()
        if _strays_too_often(older) and "epsilon" in young.given:
            self.audition = young  # at the ε that it was given, mistakes are easier to tell apart
            return tally
        return older

    def _overridden(self) -> Finding | None:
        newcomer = Audition(self.candidate, seed=2)
        newcomer.agent.sample_action(0)  # till then, its attribute may be a placeholder
        given, held = newcomer.given.get("epsilon"), newcomer.levels().get("epsilon", 0)
        if (
            given is None
            or held != newcomer.first["epsilon"]
            or math.isclose(held, given, rel_tol=0.1)
        ):
            return None
        return Finding(
            f"It was given ε = {short(given)}, but holds {short(held)}.",
            "fixed-setting",
            "Use the ε that is passed in.",
        )

    def _uniformly(self) -> Finding:
        tally = self.audition.draw(_FEWEST_DRAWS)
        self.praise = f"{self.sample} took the best action {_share(tally.by_rank[0], tally)}."
        if _fits(tally.by_rank, [1 / N_ACTIONS] * N_ACTIONS):
            return Finding()
        return Finding(f"{self.praise} But its ratios take every action to be equally likely.")

    def _epsilon_is_greed(self, tally: ActionTally) -> bool:
        """Some courses fix ε at 0.9 and mean the opposite by it, which acts just the same."""
        audition, strays = self.audition, len(tally.strays)
        epsilon = audition.levels().get("epsilon", 0)
        steady = "epsilon" not in audition.given and epsilon == audition.first.get("epsilon")
        return (
            steady
            and 0.5 < epsilon < 1
            and strays > 0
            and plausible(strays, tally.draws, (1 - epsilon) * OTHERS)
        )

    def _strays_too_seldom(self, tally: ActionTally) -> bool:
        """ε may fall where no attribute shows it, so new agents get a say too."""
        strays = len(tally.strays)
        seldom = too_few(strays, tally.draws, tally.least / max(1, tally.draws))
        if self.candidate.method.exploring_starts or (strays and not seldom):
            return False
        first = ActionTally()
        for seed in range(_NEWCOMERS):
            newcomer = Audition(self.candidate, seed=100 + seed)
            newcomer.write()
            if not newcomer.ranked:
                newcomer.teach()
            if not newcomer.draw(1, first).least:
                break  # it has no ε, or one of 0
        seldom_at_first = too_few(
            len(first.strays), first.draws, first.least / 2 / max(1, first.draws)
        )
        if strays:  # if the newcomers all act alike, they may well have one seed written in
            return bool(first.strays) and seldom_at_first
        counts = newcomer.draw(_FEWEST_DRAWS, first).by_state.values()
        never_varies = all(max(each) == sum(each) for each in counts)
        return never_varies and (seldom or seldom_at_first)

    def _wrong_rate(self, tally: ActionTally) -> Finding:
        levels, draws = self.audition.levels(), tally.draws
        least, most = (round(100 * (1 - each / draws)) for each in (tally.most, tally.least))
        setting = "temperature" if is_boltzmann(levels) else "ε"
        right = f"{least}% to {most}%" if least < most else f"{most}%"
        if not tally.strays and least == 100:
            right = "less than that"
        expected = (
            f"At its {setting}, that should be {right}."
            if {"epsilon", "temperature"} & set(levels)
            else f"That should be at least {least}%."
        )
        name = self._name(tally)
        return Finding(f"{self.praise} {expected}", name, ADVICE.get(name or ""))

    def _name(self, tally: ActionTally) -> str | None:
        """The one mistake that explains how often each action was taken, if only one does."""
        if not tally.strays and self.audition.levels().get("epsilon", 0) < 0.5:
            return "never-explores"
        # To fit a few draws is easy, so a name must fit many more.
        names = explaining(tally) and explaining(self.audition.draw(_NAMING_DRAWS, tally))
        return names.pop() if len(names) == 1 else None

    def _neglected_action(self, tally: ActionTally) -> Finding:
        """An ε spreads evenly. Other ways to explore favour the second best at least as much."""
        ranked, even = self.audition.ranked, "epsilon" in self.audition.levels()
        for action in range(N_ACTIONS):
            states = {
                state
                for state, order in ranked.items()
                if action in order[1 : N_ACTIONS if even else 2]
            }
            taken = [each for state, each in tally.strays if state in states]
            if too_few(count := taken.count(action), len(taken), 1 / (N_ACTIONS - 1)):
                name = None if count else "action-never-explored"
                return Finding(
                    f"{self.sample} explored {len(taken)} times where it could have tried action "
                    f"{action}, and took it {count} times; that should be about a third of them.",
                    name,
                    ADVICE.get(name or ""),
                )
        return Finding()


def _strays_too_often(tally: ActionTally) -> bool:
    return too_many(len(tally.strays), tally.draws, tally.most / max(1, tally.draws))


def explaining(tally: ActionTally) -> set[str]:
    epsilon, others = tally.epsilon / tally.draws, N_ACTIONS - 1
    # A hidden ε is whatever the middle actions say it is.
    spread = (
        epsilon / N_ACTIONS if epsilon else sum(tally.by_rank[1:-1]) / tally.draws / (others - 1)
    )
    chances = [
        ("always-random", [1 / N_ACTIONS] * N_ACTIONS),
        ("argmin", [spread] * others + [1 - spread * others]),
    ]
    if epsilon:
        for each in ((1 - epsilon) / N_ACTIONS, (1 - epsilon) / others):
            chances.append(("epsilon-flipped", [1 - each * others] + [each] * others))
    elif tally.by_rank[-1] < tally.draws / 2:
        chances.pop()
    seen = [tally.by_rank, *tally.by_state.values()]
    return {name for name, by_rank in chances if all(_fits(counts, by_rank) for counts in seen)}


def _fits(counts: list[int], chances: list[float]) -> bool:
    pairs = zip(counts, chances, strict=True)
    return all(plausible(count, sum(counts), chance) for count, chance in pairs)


def _share(count: int, tally: ActionTally) -> str:
    return f"in {count / max(1, tally.draws):.0%} of {tally.draws:,} tries"

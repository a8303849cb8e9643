"""The check of a function that plays in an environment: its parts, and what each is worth."""

import warnings
from typing import Any

import numpy as np

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.common.schedules import Schedule
from snaketd.algorithms.config.options import Options
from snaketd.algorithms.registry import parse_options
from snaketd.array_types import FloatArray
from snaketd.autograder.checks import exercise, scopes
from snaketd.autograder.checks.check import EXPLORING, Exam
from snaketd.autograder.checks.recorded_acting import BOLD_EPSILON, RecordedActing, Run
from snaketd.autograder.checks.recorded_dyna import RecordedDyna
from snaketd.autograder.checks.recorded_evidence import (
    evidences,
    moments_of,
    returns_what_was_seen,
    seen_tables,
)
from snaketd.autograder.checks.recording import MOST_STEPS, Recording
from snaketd.autograder.checks.reference_rules import rule_of
from snaketd.autograder.checks.update_check import Finding, Judgement, judge
from snaketd.autograder.checks.verdict import OnPart, Verdict
from snaketd.autograder.introspection.function_trial import N_ACTIONS, practice_world, try_out
from snaketd.autograder.introspection.user_function import UserFunction

EPISODES = 120  # about 600 steps
EPSILON = 0.2  # low enough that a flipped test shows in so few
FEWEST_STEPS, SHORTEST_LIMIT = 50, 4
POLICY = (0.5, 0.0, 0.2, 0.3)  # the chances in state 0, and turned by one for each state after it


class FunctionExam(Exam):
    def __init__(
        self, user: UserFunction, method: Method, options: Options, on_part: OnPart
    ) -> None:
        super().__init__(method, options, on_part)
        self.user, self.world = user, practice_world(sure=method == scopes.DYNA_Q)
        chosen = parse_options({**exercise.SETTINGS, "epsilon": EPSILON, **options})
        self.given: dict[str, Any] = {
            name: value
            for name, value in chosen.items()
            if name in exercise.SETTINGS
            and name in method.option_names
            and not getattr(value, "visit_offset", 0)
        } | {"episodes": EPISODES}
        if method.is_prediction:
            self.given["policy"] = np.array(
                [np.roll(POLICY, at) for at in range(self.world.n_states)]
            )
        self.manner = try_out(user, self.world, self.given).manner
        self.longest = 0

    def verdict(self) -> Verdict:
        with warnings.catch_warnings(action="ignore"):  # a wrong rule may overflow
            record = self._full_record()
            weight = 1 - EXPLORING
            is_dyna = self.method == scopes.DYNA_Q
            judgement = (self._mark_dyna if is_dyna else self._mark_run)(record, weight)
            if self.method.is_prediction:
                self._mark_following(record)
            else:
                self._mark_exploring(record, judgement)
        return self.finished(judgement, record.call.understood)

    def _record(self, seed: int = 0, most_steps: int = MOST_STEPS, **given: Any) -> Recording:
        world, given = self.world, self.given | given
        return Recording(
            self.user, self.manner, self.method, world, given, seed, self.longest, most_steps
        )

    def _full_record(self) -> Recording:
        """Courses disagree on what a cut episode teaches, so episodes end within its own limit."""
        record = self._record()
        while (limit := record.shortest_cut) >= SHORTEST_LIMIT and limit != self.longest:
            self.longest = limit
            record = self._record()
        if limit:
            raise self.user.error(f"it left an episode after step {limit}, before that had ended")
        steps = sum(len(each) for each in record.episodes if each[-1].terminated)
        if steps < FEWEST_STEPS:
            raise self.user.error(
                f"it played only {steps} steps of whole episodes, which is too few to check; "
                "it should take the number of episodes, and call env.reset() for each"
            )
        if record.returned is None and not seen_tables(record):
            raise self.user.error(
                f"it was still playing after {MOST_STEPS:,} steps; let it take num_episodes"
            )
        return record

    def _levels(self, record: Recording) -> dict[str, float]:
        """The settings that it was handed. Of a schedule, the start."""
        received = {role.removesuffix("_start") for role in record.call.received}
        handed = {
            name: self.given[name] for name in received & {*exercise.SETTINGS} & {*self.given}
        }
        levels = {name: getattr(value, "start", value) for name, value in handed.items()}
        # To leave γ out is to choose 1, unless there is one at hand that it has forgotten to use.
        at_hand = self.given["gamma"] if self.user.takes("cfg") else self.user.unused_gamma
        has_own = "gamma" in record.looks[0].levels or max(self.user.fractions, default=0) > 0.5
        return levels if has_own or at_hand is None else {"gamma": at_hand, **levels}

    def _mark_run(self, record: Recording, weight: float) -> Judgement:
        judged = []
        for evidence in evidences(record, self.method, self._levels(record)):
            judged.append((evidence, judge(self.method, evidence, self.options)))
            if not judged[-1][1].finding.complaint:
                break
        if not judged:
            raise self.user.error("it must return the mean of its two tables, their sum, or both")
        evidence, judgement = judged[0] if judged[-1][1].finding.complaint else judged[-1]
        finding, seen = judgement.finding, [each.table for each in record.looks]
        if (
            finding.complaint
            and not returns_what_was_seen(record)
            and seen[0] is not None
            and np.any(seen[0] != seen[-1])
        ):
            finding.mistake = "wrong-table-returned"
            finding.advice = "The table that it returns is not the one that it learns in."
        self.mark_updates(evidence, judgement, weight)
        return judgement

    def _mark_dyna(self, record: Recording, weight: float) -> Judgement:
        if not (tables := seen_tables(record)):
            raise self.user.error("it must learn in one table, such as Q, and return that")
        exam = RecordedDyna(record, tables, self._levels(record))
        share, finding = exam.updates()
        self.add(
            "updates", weight * 0.6, finding, "Real and planned alike are Q-learning's.", share
        )
        self.add("planning", weight * 0.4, exam.planning(), "It replays pairs that it has tried.")
        return Judgement(finding, exam.settings, exam.agreed)

    def _mark_following(self, record: Recording) -> None:
        finding, praise = Finding(), "It follows the policy that it is given."
        banned = (each for each in record.steps if not self.given["policy"][each[:2]])
        if not self.user.takes("policy"):
            praise = "It follows a policy of its own."
        elif step := next(banned, None):
            taken = f"It took action {step.action} in state {step.state}"
            finding = Finding(f"{taken}, which the policy never does.")
        if not finding.complaint and not self.parts[0].score:
            finding = Finding("Following the policy earns nothing while nothing is learnt.")
        self.add("policy", EXPLORING, finding, praise)

    def _mark_exploring(self, record: Recording, judgement: Judgement) -> None:
        is_right = not judgement.finding.complaint
        handed = {self.user.roles.get(name) for name in record.call.handed}
        if is_right and (handed & {"policy", "behaviour"} or judgement.reading.uniform):
            self.add("exploring", EXPLORING, Finding(), "It follows its behaviour policy.")
            return
        run = self._with_tables(record, judgement)
        if not run[1]:
            complaint = "Exploring could not be tried, as the updates are wrong."
            self.add("exploring", EXPLORING, Finding(complaint), "")
            return

        def rerun(seed: int, bold_steps: int) -> Run:
            epsilon = Schedule(BOLD_EPSILON, BOLD_EPSILON)
            again = (
                self._record(seed, bold_steps, epsilon=epsilon)
                if bold_steps
                else self._record(seed)
            )
            return self._with_tables(again, judgement, run[1][0])

        acting = RecordedActing(self.method, run, self._levels(record).get("epsilon"), rerun)
        self.add("exploring", EXPLORING, acting.exploring(), acting.praise)

    def _with_tables(
        self, record: Recording, judgement: Judgement, start: FloatArray | None = None
    ) -> Run:
        """Where the table cannot be seen, the rule that its result agreed with stands in for it."""
        tables = seen_tables(record)
        if tables or judgement.finding.complaint or not judgement.reading.values:
            return record, tables
        rule = rule_of(self.method)(self.method, judgement.reading)
        rule.q = (record.start_by_unreached if start is None else start).tolist()
        rule.answer = rule.q
        for moment in moments_of(record)[: len(record.looks)]:
            tables.append(np.array(rule.q).reshape(-1, N_ACTIONS))
            rule.feed(moment)
        return record, tables

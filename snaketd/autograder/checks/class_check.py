"""The check of an agent that is a class: its parts, and what each is worth."""

from collections.abc import Callable

import numpy as np

from snaketd.algorithms.common.method import PREDICTION, Method
from snaketd.algorithms.config.options import Options
from snaketd.autograder.checks import scopes
from snaketd.autograder.checks.acting import Acting
from snaketd.autograder.checks.agent_under_test import Candidate
from snaketd.autograder.checks.check import EXPLORING, LOOK_ALIKES, Exam
from snaketd.autograder.checks.dyna_check import DynaExam
from snaketd.autograder.checks.evidence import Evidence
from snaketd.autograder.checks.replaying import RuleReplay
from snaketd.autograder.checks.update_check import Finding, Judgement, judge
from snaketd.autograder.checks.verdict import OnPart, Verdict
from snaketd.autograder.checks.wrong_rules import AnyNextAction
from snaketd.errors import AgentError

PREDICTING = 0.1


class ClassExam(Exam):
    def __init__(self, student: Method, method: Method, options: Options, on_part: OnPart) -> None:
        super().__init__(method, options, on_part)
        self.candidate = Candidate(student, method, options)

    def verdict(self) -> Verdict:
        acts, agent = self.method.category != PREDICTION, self.candidate.agent
        weight = 1 - acts * (EXPLORING + (PREDICTING if agent.has_predict else 0))
        if acts and agent.binding.sample is None and agent.binding.storing_advice:
            raise agent.binding.lacks_sampling()
        judgement = self._mark_learning(weight)
        if acts:
            self._mark_acting(judgement.reading.uniform and not judgement.finding.complaint)
        return self.finished(judgement, agent.understood)

    def _mark_learning(self, weight: float) -> Judgement:
        is_dyna, candidate = self.method == scopes.DYNA_Q, self.candidate
        try:
            return self._mark_dyna(weight) if is_dyna else self._mark_updates(weight)
        except AgentError as error:
            if self.method.category == PREDICTION or self.parts:
                raise
            candidate.let_act(0)
            if candidate.acting_error:  # neither half works, as in a starter
                raise
            candidate.learning_error = error
            self.add("updates", weight, _raised(error), "")
            return Judgement(self.findings[-1])

    def _mark_acting(self, uniform: bool) -> None:
        acting, agent = Acting(self.candidate, uniform), self.candidate.agent
        if agent.has_predict:
            praise = f"{agent.name_of('predict')} always gives a best action."
            self.add("greedy action", PREDICTING, _tried(acting.predicting), praise)
        error = self.candidate.acting_error
        finding = _raised(error) if error else _tried(acting.exploring)
        self.add("exploring", EXPLORING, finding, acting.praise)

    def _mark_updates(self, weight: float) -> Judgement:
        evidence = self.candidate.sit()
        judgement = judge(self.method, evidence, self.options)
        finding = judgement.finding
        if finding.mistake in LOOK_ALIKES and (second := self._second_opinion()):
            finding.mistake, finding.advice = second.mistake, second.advice
        if finding.mistake == "no-update":
            finding.advice = self.candidate.agent.binding.storing_advice or finding.advice
        if (
            finding.difference
            and not finding.mistake
            and self._needs_next_action(evidence, judgement)
        ):
            finding.mistake = "no-next-action"
            finding.advice = "The update must take next_action, and use that action."
        self.mark_updates(evidence, judgement, weight)
        return judgement

    def _needs_next_action(self, evidence: Evidence, judgement: Judgement) -> bool:
        """One that picks its own is told so only if some action explains each update."""
        if not self.candidate.picks_next_action:
            return self.candidate.lacks_next_action
        fit = RuleReplay(self.method, AnyNextAction, evidence).fit(judgement.reading)
        return fit.agreed == len(evidence.rounds)

    def _second_opinion(self) -> Finding | None:
        """What is wrong with it when its table starts with no zeros, if it can be made to."""
        candidate = Candidate(self.candidate.student, self.method, self.options)
        values = np.random.default_rng(0).uniform(1, 9, candidate.agent.table().shape)
        if not candidate.agent.write(values):
            return None
        finding = judge(self.method, candidate.sit(), self.options).finding
        return finding if finding.complaint else None

    def _mark_dyna(self, weight: float) -> Judgement:
        exam = DynaExam(self.candidate)
        share, finding = exam.updates()
        self.add(
            "updates", weight * 0.5, finding, "Real and planned alike are Q-learning's.", share
        )
        self.add(
            "planning",
            weight * 0.3,
            exam.planning(),
            "It replays n of the pairs that it has tried.",
        )
        self.add("model", weight * 0.2, exam.model(), "It keeps up when the world changes.")
        return Judgement(finding, exam.settings, exam.agreed)


def _raised(error: AgentError) -> Finding:
    return Finding(str(error), "error")


def _tried(part: Callable[[], Finding]) -> Finding:
    try:
        return part()
    except AgentError as error:
        return _raised(error)

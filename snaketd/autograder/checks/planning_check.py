"""Checking a function of `P` by what it returns, beside the exact answer."""

import warnings
from typing import Any

import numpy as np

from snaketd.algorithms.common.method import PLANNER, Method
from snaketd.algorithms.config.options import Options
from snaketd.array_types import FloatArray
from snaketd.autograder.adapters.function_call import FunctionCall, Manner
from snaketd.autograder.adapters.function_env import DIALECTS, WorldSource
from snaketd.autograder.adapters.policy_argument import as_array
from snaketd.autograder.checks.planning_answers import Answer, read_answer
from snaketd.autograder.checks.planning_mistakes import WRONG_SWEEPS, WrongSweep, wrong_values
from snaketd.autograder.checks.planning_problems import N_STATES, PLAYED, PlanningProblem, problems
from snaketd.autograder.checks.verdict import OnPart, Part, Verdict
from snaketd.autograder.introspection.function_finding import find_planner
from snaketd.autograder.introspection.user_function import UserFunction, furthest
from snaketd.autograder.loader.submission import Submission
from snaketd.errors import AgentError
from snaketd.solvers.optimal import solve_optimal
from snaketd.solvers.policies import create_deterministic_policy
from snaketd.solvers.policy_evaluation import evaluate_policy

THETA = 1e-6
SWEEPS = 200  # for a function that must be told how many
CLOSE = 2e-3  # of the largest value: more than a tolerance of 0.1 can leave
RUNAWAY = 1e9
LEAST_GAMMA = 0.25  # of its own: with less, too little of the method would be tested
# Chances come first: code that wants an action always raises on them, but not the reverse.
POLICY_FORMS = ("an array of chances", "an array of actions", "dicts of chances", "a dict")


def check_planner(
    submission: Submission, method: Method, given: Options, on_part: OnPart
) -> Verdict:
    user = find_planner(submission, method.name, method.is_prediction)
    if user is None:
        raise submission.failure_defining() or AgentError(
            f"{submission.file} has no function that takes P or env, "
            f"such as {method.name.replace('-', '_')}(P, ...)"
        )
    if method.is_prediction and not user.takes("policy"):
        raise AgentError(f"{user.file}: {user.name} takes no policy to evaluate")
    with warnings.catch_warnings(action="ignore"):  # a wrong one may overflow
        return _PlannerCheck(user, method, given).verdict(on_part)


class _PlannerCall(FunctionCall):
    policy: Any
    evaluates: bool

    def value(self, role: str, name: str = "", needed: bool = True, own: Any = None) -> Any:
        if role == "policy" and (needed or self.evaluates):
            return self.policy
        if role == "initial" and needed:  # V_init may be one number or all, and zeros do for both
            return self.spare["state_values"]
        return super().value(role, name, needed, own)


class _PlannerCheck:
    def __init__(self, user: UserFunction, method: Method, given: Options) -> None:
        self.user, self.method, self.given = user, method, given
        self.form, self.own_gamma = POLICY_FORMS[0], 1.0
        self.answers: list[Answer] = []
        self.understood: list[str] = []

    def verdict(self, on_part: OnPart) -> Verdict:
        parts: list[Part] = []
        for problem in problems():
            self.answers.append(self._answer(problem) if parts else self._first_answer(problem))
            parts.append(self._mark(problem, self.answers[-1]))
            on_part(parts[-1])
        found = [
            name
            for name, each in zip(("values", "policy"), self.answers[0], strict=True)
            if each is not None
        ]
        self.understood.append(f"reads its {' and '.join(found) or 'answer'} from what it returns")
        praise = f"{self.user.name} gives the exact answer on all {len(parts)} worlds."
        verdict = Verdict.of(self.method.name, parts, praise, understood=self.understood)
        if not verdict.passed and (mistake := next(filter(self._explains, WRONG_SWEEPS), None)):
            verdict.mistake, verdict.advice = mistake.name, mistake.advice
        return verdict

    def _first_answer(self, problem: PlanningProblem) -> Answer:
        """Find the form of policy that it takes, and its γ if it keeps its own."""
        errors = []
        for form in POLICY_FORMS if self.user.takes("policy") else POLICY_FORMS[:1]:
            self.form = form
            try:
                answer = self._answer(problem)
                break
            except AgentError as error:
                errors.append(error)
        else:
            raise furthest(errors)
        if self.user.takes("policy"):
            self.understood.append(f"policy is {self.form}, by state")
        if not self.user.takes("gamma"):
            self.own_gamma = max(self._own_gammas(), key=self._marks_with(answer))
            self.understood.append(f"takes no gamma, so its own is used: {self.own_gamma:g}")
        return answer

    def _own_gammas(self) -> list[float]:
        """The γ that it names, or else each number in its code that could be one."""
        named = self.user.own_number("gamma")
        numbers = [*self.user.fractions, 1.0] if named is None else [named]
        return [each for each in numbers if LEAST_GAMMA <= each <= 1] or [1.0]

    def _marks_with(self, answer: Answer) -> Any:
        def marks(gamma: float) -> float:
            self.own_gamma = gamma
            return self._mark(problems()[0], answer).score

        return marks

    def _gamma(self, problem: PlanningProblem) -> float:
        if not self.user.takes("gamma"):
            return self.own_gamma
        return float(str(self.given.get("gamma", problem.gamma)))

    def _policy(self, problem: PlanningProblem) -> FloatArray:
        if "chances" in self.form:
            return problem.chances
        return create_deterministic_policy(problem.world, problem.chances.argmax(axis=1))

    def _handed_policy(self, problem: PlanningProblem) -> Any:
        chances, actions = problem.chances, problem.chances.argmax(axis=1)
        dicts = {state: dict(enumerate(row)) for state, row in enumerate(chances.tolist())}
        forms = as_array(chances), as_array(actions), dicts, dict(enumerate(actions.tolist()))
        return forms[POLICY_FORMS.index(self.form)]

    def _answer(self, problem: PlanningProblem) -> Answer:
        given = {"gamma": self._gamma(problem), "theta": THETA}
        source = WorldSource(problem.world)
        call = _PlannerCall(self.user, Manner(DIALECTS[0]), problem.world, source, given)
        call.spare |= dict.fromkeys(("sweeps", "n", "episodes", "max_steps"), SWEEPS)
        call.spare["epsilon"] = THETA  # a planner does not explore, so this is its tolerance
        call.policy, call.evaluates = self._handed_policy(problem), self.method.is_prediction
        result = call.result()
        self.understood = self.understood if self.answers else call.understood
        return read_answer(result)

    def _mark(self, problem: PlanningProblem, answer: Answer) -> Part:
        world, gamma = problem.world, self._gamma(problem)
        if self.method.is_prediction:
            complaints = [
                _wrong_values(answer.values, evaluate_policy(world, self._policy(problem), gamma))
            ]
        else:
            best = solve_optimal(world, gamma)
            complaints = [] if answer.actions is None else [_wrong_policy(answer, best.q[PLAYED])]
            if answer.values is not None or not complaints:
                complaints.insert(0, _wrong_values(answer.values, best.values))
        first = next(filter(None, complaints), "")
        message = f"In a world {problem.about}, with γ {gamma:g}, {first}." if first else "Right."
        return Part(
            problem.name, complaints.count("") / len(complaints), 1 / len(problems()), message
        )

    def _explains(self, mistake: WrongSweep) -> bool:
        def agrees(problem: PlanningProblem, answer: Answer, in_place: bool) -> bool:
            policy = self._policy(problem) if self.method.is_prediction else None
            values = wrong_values(mistake, problem, self._gamma(problem), policy, in_place)
            if answer.values is None:
                return False
            if not (abs(values) < RUNAWAY).all():
                return not (abs(answer.values) < RUNAWAY).all()
            return bool((abs(answer.values - values) <= _allowance(values)).all())

        pairs = list(zip(problems(), self.answers, strict=True))
        return any(all(agrees(*pair, in_place) for pair in pairs) for in_place in (True, False))


def _allowance(values: FloatArray) -> float:
    return CLOSE * float(abs(values).max())


def _wrong_values(yours: FloatArray | None, of_every_state: FloatArray) -> str:
    if yours is None:
        return f"it returns no value for each of the {N_STATES} states"
    right = of_every_state[PLAYED]
    gaps = np.nan_to_num(abs(yours - right), nan=np.inf)
    if gaps[worst := int(gaps.argmax())] <= _allowance(right):
        return ""
    return f"V({PLAYED[worst]}) is {yours[worst]:.6g}; it should be {right[worst]:.6g}"


def _wrong_policy(answer: Answer, q: FloatArray) -> str:
    losses = np.where(np.asarray(answer.actions), q.max(axis=1, keepdims=True) - q, 0)
    row, action = np.unravel_index(losses.argmax(), losses.shape)
    if losses[row, action] <= _allowance(q):
        return ""
    return (
        f"its policy takes action {action} in state {PLAYED[row]}, worth {q[row, action]:.6g}; "
        f"action {q[row].argmax()} is worth {q[row].max():.6g}"
    )


def is_checked_planner(method: Method) -> bool:
    """Nothing that a function returns would show a planner's own settings."""
    return method.category == PLANNER and not method.method_options

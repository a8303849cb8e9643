"""Functions that play in an environment: right ones pass, and wrong ones are told why."""

import pytest

from snaketd.autograder.checks.checker import check_file
from tests.autograder.adapters import course_functions as course
from tests.autograder.adapters.course_functions import written

GREEDY_LATER = "Q[s2].max() *"
MINDS_THE_END = course.OLD_GYM.replace("].max()", "].max() * (not done)")
RIGHT = [
    ("q-learning", course.OLD_GYM, "", ""),
    ("q-learning", MINDS_THE_END, "np.zeros(env.action_space.n)", "np.random.rand(env.nA)"),
    ("q-learning", course.HANDED_TABLE, "", ""),
    ("q-learning", course.OWN_SETTINGS, "", ""),
    ("q-learning", course.NEW_GYM, "Q[s2, a2] *", GREEDY_LATER),
    ("sarsa", course.NEW_GYM, "", ""),
    ("sarsa", course.NEW_GYM, "range(100)", "range(8)"),
    ("sarsa", course.NEW_GYM, "np.zeros(", "np.random.random("),
    ("sarsa", course.NEW_GYM, "        a = choose", "        alpha *= 0.99\n        a = choose"),
    ("sarsa", course.NEW_GYM, "+= alpha", "+= alpha / (1 + episode / 50)"),
    ("sarsa", course.NEW_GYM, "epsilon, env)\n    ", "epsilon / (episode + 1), env)\n    "),
    ("expected-sarsa", course.EXPECTED_FALLING, "", ""),
    ("mc-prediction", course.MC_PREDICTION, "", ""),
    ("mc-prediction", course.MC_AT_THE_END, "", ""),
    ("mc", course.MC_CONTROL, "", ""),
    ("mc", course.MC_CONTROL, "num_episodes, alpha", "num_episodes, generate_episode, alpha"),
    (
        "mc-exploring-starts",
        course.MC_CONTROL,
        "    while",
        "    state = env.s = random.randrange(env.nS)\n    while",
    ),
    ("mc-off-policy", course.OFF_POLICY, "", ""),
    ("n-step-sarsa", course.N_STEP, "", ""),
    ("sarsa-lambda", course.TRACES, "", ""),
    ("double-q", course.DOUBLE, "", ""),
    ("double-q", course.DOUBLE, "return (Q1 + Q2) / 2", "return Q1, Q2"),
    ("dyna-q", course.DYNA, "", ""),
]
WRONG = [
    ("no-update", "sarsa", course.NEW_GYM, "Q[s, a] += alpha *", "_ = alpha *"),
    ("wrong-table-returned", "sarsa", course.NEW_GYM, "rewards, Q", "np.zeros_like(Q)"),
    ("next-action-for-max", "q-learning", course.NEW_GYM, "", ""),
    ("max-for-next-action", "sarsa", course.NEW_GYM, "Q[s2, a2] *", GREEDY_LATER),
    (None, "sarsa", course.NEW_GYM, "s, a = s2, a2", "s, a = s2, choose(Q, s2, epsilon, env)"),
    ("missing-gamma", "q-learning", course.OLD_GYM, "discount_factor * Q", "Q"),
    ("missing-gamma", "q-learning", course.HANDED_TABLE, "gamma * np", "np"),
    ("argmax-for-max", "q-learning", course.OLD_GYM, "].max()", "].argmax()"),
    ("bootstrap-past-end", "q-learning", course.OLD_GYM, "np.zeros(env.a", "np.ones(env.a"),
    ("fixed-setting", "q-learning", course.OLD_GYM, "+= alpha", "+= 0.1"),
    ("empty-setting", "q-learning", course.HANDED_TABLE, "0.7, 0.95", "0.7, 0.0"),
    (
        "negated-reward",
        "sarsa",
        course.NEW_GYM.replace("np.zeros(", "1e7 + np.zeros("),
        "(r",
        "(-r",
    ),
    ("epsilon-flipped", "sarsa", course.NEW_GYM, "< epsilon", "> epsilon"),
    ("always-random", "sarsa", course.NEW_GYM, "< epsilon", "< 1"),
    ("never-explores", "sarsa", course.NEW_GYM, "< epsilon", "< 0"),
    ("argmin", "sarsa", course.NEW_GYM, "argmax", "argmin"),
    ("missing-gamma", "mc-prediction", course.MC_AT_THE_END, "gamma * G", "G"),
    (None, "mc-prediction", course.MC_PREDICTION, "policy(state)", "env.action_space.sample()"),
    (
        "traces-not-cleared",
        "sarsa-lambda",
        course.TRACES,
        "E, done, (s, _) = np.zeros_like(Q)",
        "E, done, (s, _) = locals().get('E', 0 * Q)",
    ),
    ("same-table-picks-and-values", "double-q", course.DOUBLE, "other[s2", "one[s2"),
    ("one-table-learns", "double-q", course.DOUBLE, "< 0.5", "< 2"),
    ("no-planning", "dyna-q", course.DYNA, "range(planning_steps)", "range(0)"),
    (None, "dyna-q", course.DYNA, "range(planning_steps)", "range(1)"),
    ("missing-gamma", "dyna-q", course.DYNA, "paid + gamma *", "paid +"),
    (None, "dyna-q", course.DYNA, "paid + gamma", "r + gamma"),
]


@pytest.mark.parametrize(("method", "source", "old", "new"), RIGHT, ids=[each[0] for each in RIGHT])
def test_a_right_function_passes(tmp_path, method, source, old, new):
    verdict = check_file(written(tmp_path, source, old, new), method, {})
    assert verdict.passed, verdict.message
    assert sum(part.weight for part in verdict.parts) == pytest.approx(1)


@pytest.mark.parametrize(
    ("mistake", "method", "source", "old", "new"), WRONG, ids=[str(each[0]) for each in WRONG]
)
def test_a_wrong_function_fails(tmp_path, mistake, method, source, old, new):
    verdict = check_file(written(tmp_path, source, old, new), method, {})
    assert (verdict.passed, verdict.mistake) == (False, mistake), verdict.message


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", "returns without calling env.step"),
        ("return np.zeros((env.nS, env.nA))", "returns without calling env.step"),
        ("env.reset(); env.step(0); return np.zeros((env.nS, env.nA))", "too few to check"),
        ("while True: env.reset()", "takes no step"),
        ("env.reset()\n    while True: env.step(0)", "never calls env.reset"),
        ("while True: env.reset(); env.step(0)", "left an episode after step 1"),
    ],
)
def test_a_function_that_does_not_play_earns_nothing(tmp_path, body, message):
    verdict = check_file(written(tmp_path, f"def sarsa(env, episodes):\n    {body}"), "sarsa", {})
    assert verdict.score == 0 and message in verdict.message

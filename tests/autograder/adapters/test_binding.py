import itertools
import math

import numpy as np
import pytest

from snaketd.algorithms.common.agent import NO_ACTION, Transition
from snaketd.autograder.introspection.names import plain, read_names, usual_names
from snaketd.errors import InputError
from tests.autograder.adapters.course_agents import COURSES
from tests.autograder.adapters.running import engine_for, trained, written

STEP = Transition(7, 2, -1.5, 9, 3, False, False)
LAST = Transition(9, 3, 4.0, 47, NO_ACTION, True, False)


def agent(update="state, action, reward, next_state, done", body="pass", made="", more=""):
    return f"""
import collections, dataclasses, math, random
import numpy as np
class Agent:
    def __init__(self, n_states, n_actions, {made}):
        self.Q, self.made, self.seen = np.zeros((n_states, n_actions)), dict(locals()), []
    def act(self, state):
        return self.Q[state].argmax()
    def update(self, {update}):
        {body}
{more}
"""


def seen(update, names=None, body="self.seen.append(locals())", steps=(STEP,)):
    user = engine_for(agent(update, body), names=names).user
    for step in steps:
        user.update(step)
    return user.instance.seen


def refusal(text, **keywords):
    with pytest.raises(InputError) as caught:
        engine_for(text, **keywords)
    return str(caught.value)


def test_no_usual_name_has_two_roles_in_a_group():
    for roles in usual_names().values():
        keys = [key for names in roles.values() for key in set(map(plain, names))]
        assert {key for key in keys if keys.count(key) > 1} == set()


def test_names_come_before_places():
    right = {"obs": 7, "a": 2, "r": -1.5, "s_": 9, "done": False}
    for order in list(itertools.permutations(right))[::7]:
        assert seen(", ".join(order))[0].items() >= right.items()


@pytest.mark.parametrize(
    ("update", "right"),
    [
        ("s1, a1, r, s2, a2", {"s1": 7, "a1": 2, "s2": 9, "a2": 3}),
        ("s0, a0, r, s1, a1", {"s0": 7, "a0": 2, "s1": 9, "a1": 3}),
        ("prev_state, prev_action, reward, state", {"prev_state": 7, "state": 9}),
        ("S, A, R, S_, /, *, truncated, done", {"S": 7, "S_": 9, "truncated": False}),
        ("s, a, r, sp, verbose=0, ap=None, γ=5", {"verbose": 0, "ap": 3, "γ": 1}),
        ("v, w, x, y, z", {"v": 7, "w": 2, "x": -1.5, "y": 9, "z": False}),
        ("*args", {"args": (7, 2, -1.5, 9, False)}),
        ("s, a, r, s2, done, **more", {"more": {"next_action": 3, "truncated": False}}),
    ],
)
def test_parameters_get_their_roles(update, right):
    assert seen(update)[0].items() >= right.items()


def test_starred_arguments_come_in_the_order_in_which_they_are_unpacked():
    body = "s, a, r, done, next_obs = args; self.seen.append(next_obs)"
    assert seen("*args", body=body) == [9]


def test_a_place_is_not_trusted_against_the_code_and_a_names_file_settles_it():
    update, body = (
        "s, a, r, halt, there",
        "self.seen.append(0 if halt else self.Q[there].size + there)",
    )
    message = refusal(agent(update, body))
    assert "'halt' and 'there'" in message and 'ROLE = "halt"' in message
    assert seen(update, 'terminated = "halt"\n[steps]\nnext_state = ["there"]', body) == [13]


def test_next_action_is_none_at_the_end_only_for_code_that_asks():
    update = "s, a, r, s2, a2, done"
    assert seen(update, body="self.seen.append(self.Q[s2][a2])", steps=[LAST]) == [0]
    assert seen(update, body="self.seen.append(a2 is None)", steps=[STEP, LAST]) == [False, True]


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("self.seen = episode", [(7, 2, -1.5), (9, 3, 4)]),
        ("self.seen = [(r, done) for s, a, r, s2, done in episode]", [(-1.5, False), (4, True)]),
        ("self.seen = [step.reward + step['s'] for step in episode]", [5.5, 13]),
    ],
)
def test_an_episode_comes_whole(body, right):
    assert seen("episode", body=body, steps=[STEP, LAST]) == right


def test_a_cut_ends_an_episode_for_an_agent_that_gathers_steps_until_done():
    gathers = "self.seen.append(done); self.steps = []"
    cut = [STEP._replace(truncated=True)]
    assert seen("s, a, r, s2, done", body=gathers, steps=cut) == [True]
    assert seen("s, a, r, s2, done", body="self.seen.append(done)", steps=cut) == [False]


@pytest.mark.parametrize("body", ["pass", "done and self.decay_epsilon()"])
def test_a_hook_runs_once_an_episode_whoever_calls_it(body):
    more = "    def decay_epsilon(self): self.seen.append(1)\n    def reset(self): self.Q[:] = 7"
    user = engine_for(agent(body=body, more=more)).user
    for step in (STEP, LAST, STEP, LAST):
        user.update(step)
    assert user.instance.seen == [1, 1] and not user.table().any()


@pytest.mark.parametrize(
    ("table", "entry"),
    [
        ("collections.defaultdict(lambda: np.zeros(4))", "[str(s)][a]"),
        ("collections.defaultdict(float)", "[s, a]"),
        ("collections.Counter()", "[str(s), a]"),
        ("collections.defaultdict(lambda: collections.defaultdict(float))", "[s][a]"),
        ("{s: dict.fromkeys(range(4), 0) for s in range(48)}", "[s][a]"),
        ("[[0] * 4 for _ in range(48)]", "[s][a]"),
        ("np.zeros((4, 48))", "[a, s]"),
        ("np.zeros((4, 12, 4))", "[s // 12, s % 12, a]"),
    ],
)
def test_every_form_of_table_is_read_and_written(table, entry):
    text = agent("s, a, r, s2, done", f"self.Q{entry} += r")
    user = engine_for(text.replace("np.zeros((n_states, n_actions))", table)).user
    user.update(STEP)
    right = np.zeros((48, 4))
    right[7, 2] = -1.5
    assert (user.table() == right).all()
    assert user.write(values := np.arange(192.0).reshape(48, 4))
    user.update(STEP)
    assert (user.table() == values + right).all()


@pytest.mark.parametrize(
    ("old", "new", "hint", "names"),
    [
        ("self.Q", "self.brain", 'table = "NAME"', 'table = "brain"'),
        ("def act", "def go", 'sample_action = "NAME"', 'sample_action = "go"'),
        ("n_actions, )", "n_actions, kappa)", "values.kappa = VALUE", "values.kappa = 3"),
        (
            "    def act",
            "    def choose(self, s): return 0\n    def act",
            "could each",
            'sample_action = "act"',
        ),
    ],
)
def test_what_is_unknown_is_named_with_the_line_that_settles_it(old, new, hint, names):
    text = agent().replace(old, new)
    assert hint in refusal(text)
    assert engine_for(text, names=names).user.sample_action(0) == 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('updat = "x"', "did you mean 'update'"),
        ('teach = "update"', "the role comes first"),
        ("table = 3", "must be a name"),
        ('state = "x"\nreward = "x"', "two roles"),
        ('decay_is = "slow"', "time or factor"),
        ("table = Q", "not valid TOML"),
    ],
)
def test_a_bad_names_file_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        read_names(written(text, "names.toml"))


@pytest.mark.parametrize(
    "own",
    [
        "class Config:\n    lr, gamma, colour = 0.25, 0.3, 'red'",
        "@dataclasses.dataclass(frozen=True)\nclass Params:\n"
        "    lr: float = 0.25\n    colour: str = 'red'",
        "config = {'lr': 0.25, 'gamma': 0.3, 'colour': 'red'}",
        "class Config:\n    lr, colour = 0.5, 'red'\ncfg = Config()\ncfg.lr = 0.25",
        "def main(p):\n    p.add_argument('--lr', default=0.25)\n"
        "    p.add_argument('--colour', default='red')",
    ],
)
def test_a_cfg_starts_from_the_students_own(own):
    text = agent(made="cfg", body="self.made['cfg'].lr, self.made['cfg'].colour", more=own)
    cfg = engine_for(text, epsilon="0.8:0.1:50").user.instance.made["cfg"]
    assert (cfg.lr, cfg["colour"], cfg.gamma, cfg.n_states) == (0.25, "red", 1, 48)
    assert (cfg.epsilon_start, cfg.epsilon_end, cfg.epsilon_decay) == (0.8, 0.1, 50)
    assert engine_for(text, alpha=0.75).user.instance.made["cfg"].lr == 0.75


@pytest.mark.parametrize(
    ("use", "right"),
    [
        ("self.eps *= self.decay", math.exp(-1 / 50)),
        ("self.eps = 0.8 * self.decay ** self.t", math.exp(-1 / 50)),
        ("self.eps = max(0.1, self.eps - self.decay)", 0.7 / 50),
        ("self.eps = 0.8 - self.decay * self.t", 0.7 / 50),
        ("self.eps = 0.1 + 0.7 * math.exp(-self.t / self.decay)", 50),
        ("self.eps = 0.1 + 0.7 * math.exp(-self.decay * self.t)", 1 / 50),
    ],
)
def test_a_decay_is_handed_over_in_the_agents_own_terms(use, right):
    text = agent(made="initial_epsilon, final_epsilon, epsilon_decay", body=use)
    made = engine_for(text, epsilon="0.8:0.1:50").user.instance.made
    assert made["epsilon_decay"] == pytest.approx(right)


def test_epsilon_follows_the_users_schedule_whatever_the_agent_does_to_it():
    engine = engine_for(COURSES / "env_q_learning.py", epsilon="0.8:0.1:500")
    user = trained(engine, 2)
    user.sample_action(36)
    assert user.instance.epsilon == pytest.approx(0.1 + 0.7 * math.exp(-engine.step_count / 500))


def test_own_settings_stand_unless_the_user_gives_one():
    path = COURSES / "greek_expected_sarsa.py"
    own = trained(engine_for(path, "walk5"), 3).own_settings()
    assert own == {"alpha": 0.2, "gamma": 0.95, "epsilon": 1 / 4}
    given = engine_for(path, "walk5", alpha=0.5, gamma=1).user.own_settings()
    assert given == {"alpha": 0.5, "gamma": 1, "epsilon": 1}


def test_a_chance_of_being_greedy_is_not_handed_epsilon():
    made = engine_for(agent(made="e_greedy=0.9"), epsilon=0.25).user.instance.made
    assert made["e_greedy"] == 0.75


@pytest.mark.parametrize(("world", "right"), [("cliff", (4, 12)), ("walk5", (1, 7))])
def test_rows_and_columns(world, right):
    made = engine_for(agent(made="nrow, ncol"), world).user.instance.made
    assert (made["nrow"], made["ncol"]) == right


@pytest.mark.parametrize("name", ["grid_q_learning", "grid_sarsa", "env_q_learning"])
def test_any_move_takes_an_exit(name):
    engine = engine_for(COURSES / f"{name}.py", "four-by-three", alpha=1, epsilon=1)
    assert trained(engine, 100).table()[[3, 7], -1].tolist() == [1, -1]
    assert engine.get_greedy_policies()[0, 3] == 4

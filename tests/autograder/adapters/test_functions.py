"""Plain functions, trained by our engine."""

import gc
import weakref
from functools import partial

import numpy as np
import pytest

import snaketd
from snaketd.autograder.adapters.function_engine import create_function_method
from snaketd.autograder.introspection.function_finding import find_learner
from snaketd.autograder.introspection.names import Names
from snaketd.autograder.loader.submission import load_submission
from snaketd.errors import InputError
from snaketd.training.configuration import create_settings
from snaketd.training.inspection.stepper import Stepper
from snaketd.training.run import run_training
from snaketd.training.trainer import create_trainer
from tests.autograder.adapters import course_functions as course
from tests.autograder.adapters.course_functions import written

CLIFF = snaketd.load_world("cliff")


def engine_for(path, world=CLIFF, is_monitored=False, names=Names(), **given):  # noqa: B008
    method = create_function_method(find_learner(load_submission(path, names)))
    return create_trainer(world, create_settings(world, method, given), is_monitored=is_monitored)


def always_up(env, episodes=3, gamma=1.0):
    """On the cliff it never arrives, and gives up after 7 steps."""
    Q = np.zeros((env.nS, env.nA))
    for _ in range(episodes):
        state = env.reset()
        for _ in range(7):
            next_state, reward, _, _ = env.step(CLIFF.parse_action("up"))
            Q[state, 0] += reward * gamma
            state = next_state
    return Q


@pytest.mark.parametrize("source", [course.OLD_GYM, course.HANDED_TABLE])
def test_q_learning_finds_the_cliffs_edge(tmp_path, source):
    result = run_training(engine_for(written(tmp_path, source)), 300)
    assert (result.episodes, result.greedy_value) == (300, -13)


def test_its_own_step_limit_and_number_of_episodes_are_kept():
    result = snaketd.train("cliff", always_up)
    assert (result.episodes, result.steps, result.cut_episodes) == (3, 21, 3)
    assert result.returns.tolist() == [-7] * 3 and np.nansum(result.q) == -21
    assert snaketd.train("cliff", always_up, episodes=5, gamma=0.5).steps == 35
    assert snaketd.train("cliff", partial(always_up, episodes=2)).episodes == 2


def test_each_of_many_runs_is_told_how_long_it_is(tmp_path):
    told = []

    def learner(env, num_episodes):
        told.append(num_episodes)
        return always_up(env, num_episodes)

    snaketd.compare("cliff", [learner], episodes=4, runs=2)
    assert told.count(4) == 2


def test_one_that_counts_its_own_episodes_stops_the_run(tmp_path):
    def three(env):
        return always_up(env)

    assert snaketd.train("cliff", three).episodes == 3
    assert snaketd.train("cliff", three, episodes=10).episodes == 3
    with pytest.raises(InputError, match="three returned after only 3 episodes"):
        snaketd.compare("cliff", [three], episodes=10, runs=2)


def test_watching_sees_each_update_and_then_the_return(tmp_path):
    training = Stepper(engine_for(written(tmp_path, course.NEW_GYM), is_monitored=True, alpha=0.5))
    training.advance(1)
    q = training.trainer.first_run.q
    assert q[CLIFF.start_state].sum() in (-0.5, -50) and np.count_nonzero(q) == 1
    short = Stepper(engine_for(written(tmp_path, course.NEW_GYM, "=300", "=1"), is_monitored=True))
    assert short.advance(1000) and (short.trainer.is_finished, short.trainer.episode_count) == (
        True,
        1,
    )


@pytest.mark.parametrize("source", [course.MC_PREDICTION, course.MC_AT_THE_END])
def test_prediction_follows_the_policy(tmp_path, source):
    result = run_training(engine_for(written(tmp_path, source), snaketd.load_world("walk5")), 600)
    known = result.values[~np.isnan(result.values)]
    assert known == pytest.approx(np.arange(1, 6) / 6, abs=0.09)


def test_a_schedule_is_put_in_the_functions_own_terms(tmp_path):
    engine = engine_for(written(tmp_path, course.HANDED_TABLE), epsilon="0.8:0.1:50ep")
    run_training(engine, 1)
    assert "min_epsilon=0.1, max_epsilon=0.8, decay_rate=0.02" in engine.understood[0]
    with pytest.raises(InputError, match="takes epsilon as a plain number"):
        engine_for(written(tmp_path, course.OLD_GYM), epsilon="1:0:10")


def test_a_table_in_a_global_starts_afresh_in_each_run(tmp_path):
    source = course.NEW_GYM.replace("    Q = np.zeros((env.obs", "    _ = np.zeros((env.obs")
    path = written(tmp_path, source + "Q = np.zeros((48, 4))\n")
    settings = engine_for(path).settings
    first = run_training(create_trainer(CLIFF, settings), 3).q
    left_partway = create_trainer(CLIFF, settings)
    left_partway.advance(50)
    second = run_training(create_trainer(CLIFF, settings), 3).q
    assert np.array_equal(first, second, equal_nan=True) and np.nansum(first) < 0


def test_an_end_that_is_also_played_keeps_the_value_0(tmp_path):
    world = snaketd.from_table({0: {0: [(0.5, 0, 1, False), (0.5, 0, 1, True)]}})
    result = run_training(engine_for(written(tmp_path, course.OLD_GYM), world, alpha=0.02), 500)
    assert result.values[0] == pytest.approx(2, abs=0.4)


def test_any_move_takes_an_exit(tmp_path):
    world = snaketd.load_world("four-by-three")
    result = run_training(engine_for(written(tmp_path, course.OLD_GYM), world, epsilon=1), 150)
    exits = result.q[:, -1]
    assert sorted(exits[~np.isnan(exits)]) == pytest.approx([-1, 1], abs=0.01)


def test_it_may_choose_where_an_episode_starts():
    def from_above_the_goal(env):
        env.reset()
        env.unwrapped.s = 35
        _, reward, done, _ = env.step(CLIFF.parse_action("down"))
        return np.full((env.nS, env.nA), reward * done)

    result = snaketd.train("cliff", from_above_the_goal)
    assert (result.steps, result.cut_episodes, result.q[35, 0]) == (1, 0, -1)


def test_a_history_before_an_unnamed_table_is_passed_over(tmp_path):
    assert (
        run_training(engine_for(written(tmp_path, course.NEW_GYM, "Q", "M")), 2)
        .q[CLIFF.start_state]
        .any()
    )


def test_a_dropped_run_frees_its_function(tmp_path):
    engine = engine_for(written(tmp_path, course.OLD_GYM))
    engine.advance(5)
    loop = weakref.ref(engine.user._loop)
    del engine
    gc.collect()
    assert loop() is None


def test_the_learner_is_told_from_its_helpers_and_rivals(tmp_path):
    path = written(tmp_path, course.OLD_GYM + course.NEW_GYM + course.EXPECTED_FALLING)
    submission = load_submission(path)
    found = [find_learner(submission, each).name for each in ("q-learning", "sarsa", "")]
    assert found == ["q_learning", "sarsa", "expected_sarsa"]
    assert 'function = "sarsa"' in find_learner(submission).notes[0]
    chosen = load_submission(path, Names(chosen={"function": "q_learning"}))
    assert find_learner(chosen).name == "q_learning"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Q[s2, a2] *", "Q[s3, a2] *", "line 19: NameError: name 's3'"),
        ("a = choose(Q, s, epsilon, env)", "a = 9", "action must be from 0 to 3, not 9"),
        ("(env, episodes", "(env, wobble, episodes", "cannot tell what it means by 'wobble'"),
        ("return rewards, Q", "return", "must return its table.* but returns None"),
        ("    rewards = []", "    return Q", "returns without calling env.step"),
    ],
)
def test_a_fault_is_named_whatever_the_dialect(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        run_training(engine_for(written(tmp_path, course.NEW_GYM, old, new)), 2)


def test_a_file_trains_in_its_own_process(tmp_path):
    path = written(tmp_path, course.NEW_GYM)
    apart, here = snaketd.train("cliff", path, episodes=5), run_training(engine_for(path), 5)
    assert apart.episodes == 5 and np.array_equal(apart.returns, here.returns)

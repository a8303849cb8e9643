"""Tests of background compilation, and of the screens while kernels are not compiled."""

import asyncio
import threading
from functools import partial
from types import SimpleNamespace

import pytest

from snaketd import load_world
from snaketd.errors import InputError
from snaketd.experiments.experiment import Experiment, MethodConfig, create_default_experiment
from snaketd.experiments.jobs import create_job
from snaketd.games.game import Game, Opponent
from snaketd.games.game_file import load_saved_games
from snaketd.games.opponents import create_optimal_opponent, train_opponent
from snaketd.screens.base import precompiler
from snaketd.screens.duel.duel_screen import DuelScreen
from snaketd.screens.home.precompilation import iter_startup_trainers
from snaketd.screens.lab.experiment_editing import adjust_option
from snaketd.screens.lab.lab_screen import LabScreen
from snaketd.screens.lab.live_job import LiveJob
from snaketd.screens.session.reconfiguration import iter_constant_schedule_trainers
from snaketd.training.configuration import create_settings
from snaketd.training.jit import loader
from tests.screens.driver import TIMEOUT_SECONDS, run_app


@pytest.fixture
def failing_compiler(monkeypatch):
    def raise_compile_error(*_, **__):
        raise loader.CompileError("disk full")

    monkeypatch.setattr(loader, "loaded_kernels", {})
    monkeypatch.setattr(loader, "load_kernel", raise_compile_error)
    monkeypatch.setattr(loader, "estimate_load_seconds", lambda _: loader.LOWERING_SECONDS)


async def wait_for_text(driver, text):
    """Wait until `text` is on the screen. Unlike the driver's method, do not wait for idle."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while text not in driver.normalized_text:
            await asyncio.sleep(0.02)


def get_kernel_keys(trainers):
    return {trainer.kernel_key for trainer in trainers}


def test_newest_request_runs_first_and_replaces_its_group(monkeypatch):
    loaded_keys, pending_tasks = [], []
    monkeypatch.setattr(precompiler, "IDLE_DELAY_SECONDS", 0)
    monkeypatch.setattr(precompiler, "start_thread", pending_tasks.append)
    monkeypatch.setattr(loader, "preload_kernel", loaded_keys.append)

    def iter_fake_trainers(*names):
        for name in names:
            if name == "invalid":
                raise InputError(name)
            yield SimpleNamespace(kernel_key=name, needs_compilation=name != "ready")

    instance = precompiler.Precompiler()
    instance.schedule_trainers(partial(iter_fake_trainers, "first", "ready", "second"), "start")
    assert not pending_tasks
    instance.enable()
    instance.schedule_trainers(partial(iter_fake_trainers, "replaced"))
    instance.schedule_trainers(partial(iter_fake_trainers, "newest", "invalid"))
    pending_tasks.pop()()
    assert (loaded_keys, pending_tasks) == (["newest", "first", "second"], [])
    instance.schedule_trainers(partial(iter_fake_trainers, "later"))
    assert len(pending_tasks) == 1


@pytest.mark.parametrize("world", ["snake", "cliff"])
async def test_precompiled_kernels_cover_watch_and_lab(world, jit_disabled):
    async with run_app(world) as driver:
        initial_keys = get_kernel_keys(iter_startup_trainers(load_world("lake")))
        await driver.press("w", "space")
        steppers = driver.app.session.agents
        assert steppers[0].trainer.kernel_key in initial_keys
        adjusted_keys = get_kernel_keys(iter_constant_schedule_trainers(steppers))
        for key in "ae":
            await driver.press(key)
            assert steppers[0].trainer.kernel_key in adjusted_keys
    job = create_job(create_default_experiment(load_world(world)))
    assert get_kernel_keys(job.iter_trainers()) <= initial_keys
    adjusted_job = create_job(adjust_option(job, "alpha", -1))
    likely_keys = get_kernel_keys(LiveJob(job).iter_likely_trainers())
    assert get_kernel_keys(adjusted_job.iter_trainers()) <= likely_keys


async def test_game_can_finish_while_opponent_trains():
    world, ready_event = load_world("cliff"), threading.Event()

    def create_opponent(_):
        ready_event.wait()
        return create_optimal_opponent(world)

    game = Game(world, 1, opponent=Opponent("late", None))
    async with run_app(initial_screen=lambda: None) as driver:
        await driver.app.push_screen(DuelScreen(game, opponent_factory=create_opponent))
        driver.send_keys("up", *["right"] * 11, "down", "n")
        await wait_for_text(driver, "The result comes next")
        await driver.app.input_queue.join()
        (saved_game,), _ = load_saved_games(9)
        assert saved_game.game.is_finished and saved_game.game.opponent is None
        ready_event.set()
        await driver.wait_until_idle()
        assert "You tied with BOT" in driver.normalized_text
    (saved_game,), _ = load_saved_games(9)
    assert saved_game.game.opponent.name == "The optimum"


@pytest.mark.filterwarnings("ignore:compiling failed")
async def test_duel_reports_compile_error_and_stops_training_on_exit(failing_compiler):
    world, stopped_event = load_world("cliff"), threading.Event()

    def create_opponent(on_progress):
        try:
            return train_opponent(world, create_settings(world, "sarsa"), 0, 10**8, on_progress)
        finally:
            stopped_event.set()

    async with run_app() as driver:
        game = Game(world, 1, opponent=Opponent("slow", None))
        await driver.app.push_screen(DuelScreen(game, opponent_factory=create_opponent))
        await wait_for_text(driver, "Compiling failed")
        assert ", 0%" in driver.normalized_text
        await driver.press("escape")
        assert await asyncio.to_thread(stopped_event.wait, 60)


async def test_lab_reports_compile_error_and_still_shows_results(failing_compiler):
    experiment = Experiment(
        load_world("cliff"), (MethodConfig.from_text("sarsa"),), runs=10**5, episodes=5
    )
    async with run_app() as driver:
        await driver.app.push_screen(LabScreen(experiment))
        await wait_for_text(driver, "Compiling failed, so this runs slowly: disk full")
        await wait_for_text(driver, "v 1/")

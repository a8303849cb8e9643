"""Tests of Watch and Duel with an agent loaded from a user's file."""

import asyncio
from functools import partial
from pathlib import Path

from snaketd import load_world
from snaketd.autograder.adapters.agent_file import load_agent_method
from snaketd.experiments.experiment import MethodConfig
from snaketd.screens.duel.duel_screen import prompt_for_duel
from snaketd.training.configuration import create_settings
from tests.autograder.gradebook.test_grade import HANGS, RIGHT
from tests.screens.driver import TIMEOUT_SECONDS, create_watch_factory, run_app


async def wait_for_text(driver, text):
    """Wait until `text` is on the screen. Unlike the driver's method, do not wait for idle."""
    async with asyncio.timeout(TIMEOUT_SECONDS):
        while text not in driver.normalized_text:
            await driver.pilot.pause(0.05)


async def test_hung_agent_can_be_fixed_and_restarted(monkeypatch):
    monkeypatch.setattr("snaketd.screens.session.user_agents.SLOW_AGENT_THRESHOLD_SECONDS", 0.3)
    Path("agent.py").write_text(HANGS)
    method_config = MethodConfig(load_agent_method(Path("agent.py"), seconds=1000))
    async with run_app(initial_screen=create_watch_factory("cliff", method_config)) as driver:
        await wait_for_text(driver, "Waiting for agent.py")
        Path("agent.py").write_text(RIGHT)
        await driver.press("r")
        await wait_for_text(driver, "Your update moved")
        await driver.press("?")
        assert "Understood from agent.py" in driver.normalized_text


async def test_duel_reports_opponent_crash_and_allows_retry():
    Path("agent.py").write_text(HANGS.replace("while True: pass", "__import__('os')._exit(0)"))
    world = load_world("cliff")
    settings = create_settings(world, load_agent_method(Path("agent.py")))
    async with run_app(initial_screen=partial(prompt_for_duel, None, world, settings, 5)) as driver:
        await driver.press("enter")
        assert "agent.py, line 17" in driver.normalized_text
        Path("agent.py").write_text(RIGHT)
        await driver.press("o", "enter")
        assert "Agent, 5 episodes" in driver.normalized_text


async def test_finished_training_function_can_be_duel_opponent():
    Path("agent.py").write_text(
        "import numpy as np\n"
        "def q_learning(env, num_episodes=3):\n"
        "    Q = np.zeros((env.observation_space.n, env.action_space.n))\n"
        "    for _ in range(num_episodes):\n"
        "        state, done = env.reset(), False\n"
        "        while not done:\n"
        "            action = Q[state].argmax()\n"
        "            after, reward, done, _ = env.step(action)\n"
        "            Q[state, action], state = reward + Q[after].max(), after\n"
        "    return Q\n"
    )
    method_config = MethodConfig(load_agent_method(Path("agent.py")))
    async with run_app(initial_screen=create_watch_factory("cliff", method_config)) as driver:
        await driver.press("f")
        await wait_for_text(driver, "episode 3 Your function has returned")
        await driver.press(".", "d", "enter")
        assert "q_learning, 3 episodes" in driver.normalized_text

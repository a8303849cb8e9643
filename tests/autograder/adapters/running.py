"""Users' agents, loaded and run in this process."""

import json
from pathlib import Path
from textwrap import dedent

from snaketd.autograder.adapters.user_agent import method_from
from snaketd.autograder.introspection.names import DEFAULT_NAMES, read_names
from snaketd.autograder.loader.submission import load_submission
from snaketd.training.configuration import create_settings
from snaketd.training.trainer import create_trainer
from snaketd.worlds.catalog import load_world


def load_agent(path, names=DEFAULT_NAMES):
    return method_from(load_submission(path, names))


def written(text, name="agent.py"):
    Path(name).write_text(dedent(text), encoding="utf-8")
    return Path(name)


def notebook(*cells):
    """After one cell of text."""
    code = [{"cell_type": "code", "source": dedent(each).splitlines(True)} for each in cells]
    text = {"cell_type": "markdown", "source": "# Homework 3"}
    return written(json.dumps({"cells": [text, *code], "nbformat": 4}), "agent.ipynb")


def engine_for(agent, world="cliff", names=None, **options):
    path = agent if isinstance(agent, Path) else written(agent)
    method = load_agent(path, read_names(names and written(names, "names.toml")))
    world = load_world(world) if isinstance(world, str) else world
    return create_trainer(world, create_settings(world, method, options))


def trained(engine, episodes):
    for _ in engine.train_in_chunks(episodes):
        pass
    return engine.user

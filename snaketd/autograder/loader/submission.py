"""A user's file or notebook, run in this process, and the agent class and functions in it."""

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from snaketd.autograder.introspection.binding import score_agent_class
from snaketd.autograder.introspection.names import DEFAULT_NAMES, Names, settle
from snaketd.autograder.loader.code_cells import CodeCell, read_cells
from snaketd.autograder.loader.top_level import Setback, TopLevel
from snaketd.errors import AgentError

MOST_NOTED = 3


@dataclass(frozen=True)
class Submission:
    file: str
    names: Names
    namespace: dict[str, Any]
    agent_class: type[Any] | None  # None if no class looks at all like an agent
    agent_classes: list[type[Any]]  # all that do; `agent_class` is usually the last
    functions: dict[str, Callable[..., Any]]  # those that it defines itself
    cells: list[CodeCell]
    left_out: list[tuple[str, ast.stmt]]  # its own training run and plots, by their cells' names
    setbacks: list[Setback]
    variables: set[str]  # all that it sets when it is run as a script

    @property
    def notes(self) -> list[str]:
        """What was not run as it was written, for the user."""
        notes = [
            f"went on after {self._within(str(each.error))}" for each in self.setbacks[:MOST_NOTED]
        ]
        if len(self.setbacks) > MOST_NOTED:
            notes.append(f"and after {len(self.setbacks) - MOST_NOTED} more failures")
        chosen = self.agent_class
        others = [each for each in self.agent_classes if chosen and not issubclass(chosen, each)]
        if others:
            hint = settle("class", others[0].__name__)
            notes.insert(0, f"the file has several agents; for another, {hint}")
        if self.left_out:
            cell, first = self.left_out[0]
            place = self._within(f"{cell}, line {first.lineno}")
            notes.insert(0, f"left out its own run and plots, from {place}")
        return notes

    def _within(self, place: str) -> str:
        return place.removeprefix(self.file).lstrip(",: ")

    def failure_defining(self, name: str = "") -> AgentError | None:
        """Why the last definition of this class or function, or else of any, did not run."""
        failed = [
            each
            for each in self.setbacks
            if name in each.undefined or (each.undefined and not name)
        ]
        return failed[-1].error if failed else None

    def named_for(self, *titles: str) -> Submission:
        """Of several agents, the one whose name is a method's, such as SarsaAgent for sarsa."""
        wanted = set(map(_gist, titles))
        named = [each for each in self.agent_classes if _gist(each.__name__) in wanted]
        if named or "class" in self.names.chosen:
            return replace(self, agent_class=named[-1]) if named else self
        for setback in self.setbacks:  # another method's class must not be marked in its place
            if self.agent_class and any(
                name[0].isupper() and _gist(name) in wanted for name in setback.undefined
            ):
                raise setback.error
        return self

    def the_agent(self) -> type[Any]:
        """Raises if there is none, or if its last definition failed."""
        chosen = self.agent_class
        if failure := self.failure_defining(chosen.__name__ if chosen else ""):
            raise failure
        if wanted := self.names.chosen.get("class") if chosen is None else None:
            raise AgentError(f"{self.file} defines no class {wanted}")
        if chosen is None:
            raise AgentError(
                f"{self.file} defines no class that acts and learns, "
                "as one with sample_action, update and Q_table does"
            )
        return chosen


def _gist(name: str) -> str:
    letters = re.sub(r"[\W_]", "", name.casefold().replace("λ", "lambda"))
    return re.sub("agent|learning|learner|tabular|table|control|prediction|^my", "", letters)


def create_submission(agent: Callable[..., Any], names: Names = DEFAULT_NAMES) -> Submission:
    """A class or function that is already loaded, as if a file held nothing else."""
    classes = [agent] if inspect.isclass(agent) else []
    return Submission(
        file=getattr(inspect.getmodule(agent), "__file__", None) or agent.__name__,
        names=names,
        namespace=getattr(agent, "__globals__", {agent.__name__: agent}),
        agent_class=classes[0] if classes else None,
        agent_classes=classes,
        functions={} if classes else {agent.__name__: agent},
        cells=[],
        left_out=[],
        setbacks=[],
        variables=set(),
    )


def load_submission(path: Path | Submission, names: Names = DEFAULT_NAMES) -> Submission:
    if isinstance(path, Submission):  # a class or function that was passed from Python
        return path
    cells, top = read_cells(path), TopLevel(path)
    top.run(cells)
    functions: dict[str, Callable[..., Any]] = {
        name: each
        for name, each in top.namespace.items()
        if inspect.isfunction(each) and each.__module__ == top.module.__name__
    }
    agents = _agents(top, names)
    return Submission(
        top.file,
        names,
        top.namespace,
        agents[-1] if agents else None,
        agents,
        functions,
        cells,
        top.left_out,
        top.setbacks,
        {*top.namespace, *top.lacking, *top.guarded},
    )


def _agents(top: TopLevel, names: Names) -> list[type[Any]]:
    """Those that are most like an agent, in the order in which they were last defined."""
    classes = {name: each for name, each in top.namespace.items() if inspect.isclass(each)}
    if wanted := names.chosen.get("class"):
        return [classes[wanted]] if wanted in classes else []
    own = [each for each in classes.values() if each.__module__ == top.module.__name__]
    own.sort(key=lambda each: top.order.get(each.__name__, 0))
    beside = [each for each in classes.values() if top.is_beside(each.__module__)]
    for group in (own, beside):
        scores = {each: score_agent_class(each, names) for each in group}
        if (best := max(scores.values(), default=0)) > 0:
            return [each for each, score in scores.items() if score == best]
    return []

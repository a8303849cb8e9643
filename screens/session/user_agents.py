"""The Watch screen's messages about user-written agents, which run in subprocesses."""

from collections.abc import Iterator, Sequence

from snaketd.algorithms.common.method import Method
from snaketd.autograder.adapters.agent_file import AgentFile, RemoteEngine, get_agent_files
from snaketd.formatting import sanitize_text
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, TEXT
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper

SLOW_AGENT_THRESHOLD_SECONDS = 1.0


def get_remote_trainers(agents: Sequence[Steppable]) -> list[RemoteEngine]:
    trainers = [agent.trainer for agent in agents if isinstance(agent, Stepper)]
    return [trainer for trainer in trainers if isinstance(trainer, RemoteEngine)]


def format_wait_message(agents: Sequence[Steppable]) -> str:
    """Return a message about the first agent that is slow to respond, or "" if none is."""
    for trainer in get_remote_trainers(agents):
        if (wait_seconds := trainer.waited) > SLOW_AGENT_THRESHOLD_SECONDS:
            path_text = sanitize_text(str(trainer.file.path))
            return (
                f"Waiting for {path_text}: {wait_seconds:.0f} s. If it is stuck, "
                f"it is stopped after {trainer.file.seconds:g} s, and its line is shown."
            )
    return ""


def format_agent_file_help(methods: Sequence[Method]) -> Iterator[Line]:
    """Yield help lines on how each agent file was interpreted and what it has printed."""
    for agent_file in get_agent_files(methods):
        for title, lines in (
            ("Understood from", agent_file.understood),
            ("Printed by", agent_file.prints.lines),
        ):
            if lines:
                yield [(sanitize_text(f"{title} {agent_file.path}"), ACCENT | BOLD)]
                yield from ([(sanitize_text(line), TEXT)] for line in lines)
                yield ""


class UserAgentNotifier:
    """A source of one-time messages about users' agent files: their interpretation and output."""

    def __init__(self) -> None:
        self._reported_topics: set[tuple[AgentFile, str]] = set()

    def iter_new_messages(self, methods: Sequence[Method]) -> Iterator[str]:
        for agent_file in get_agent_files(methods):
            if agent_file.understood and self._register_topic(agent_file, "understood"):
                yield f"Understood: {'; '.join(agent_file.understood)}."
            if agent_file.prints.lines and self._register_topic(agent_file, "prints"):
                yield f"{agent_file.path.name} prints; ? shows its first lines."

    def _register_topic(self, agent_file: AgentFile, topic: str) -> bool:
        """Record `topic` as reported for `agent_file`, and return whether it is new."""
        is_new = (agent_file, topic) not in self._reported_topics
        self._reported_topics.add((agent_file, topic))
        return is_new

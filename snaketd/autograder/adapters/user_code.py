"""What a user's class and a user's function have in common."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

from snaketd.autograder.introspection.names import Names
from snaketd.autograder.loader.error_reporting import known_as
from snaketd.errors import AgentError


class UserCode(ABC):
    """Either is called once, with parameters that are found by their roles."""

    def __init__(
        self, callee: Any, name: str, namespace: dict[str, Any], names: Names, file: str
    ) -> None:
        self.callee, self.name, self.namespace, self.names = callee, name, namespace, names
        self.file = known_as(file, name)
        self.notes: list[str] = []  # on how its file was run
        self.variables: set[str] = set()  # its file's; a program that calls us keeps its own

    @abstractmethod
    def error(self, message: str) -> AgentError: ...

    @cached_property
    @abstractmethod
    def code(self) -> list[Any]:
        """Every function that training can reach."""

    @cached_property
    @abstractmethod
    def words(self) -> set[str]:
        """What that code mentions."""

    @property
    def words_while_stepping(self) -> set[str]:
        return self.words

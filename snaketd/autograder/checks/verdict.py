"""What a check finds. It is plain data, so it can cross between processes and become JSON."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from snaketd.formatting import sanitize_text
lazy from snaketd.autograder.checks.verdict_text import report

ALMOST = 0.99  # only a pass scores more


@dataclass(frozen=True)
class Part:
    """One thing that is marked. The weights of a whole check's parts add up to 1."""

    name: str
    score: float  # the share of this part that was earned, from 0 to 1
    weight: float
    message: str

    @property
    def passed(self) -> bool:
        return self.score == 1


OnPart = Callable[[Part], None]  # hears of each part as soon as it is marked


@dataclass
class Verdict:
    passed: bool
    method: str
    message: str
    score: float = 0.0  # from 0 to 1, and 1 only for a pass
    parts: list[Part] = field(default_factory=list)
    understood: list[str] = field(default_factory=list)  # how the code was read
    settings: dict[str, str] = field(default_factory=dict)
    updates: int = 0  # how many agreed before the first that did not
    difference: dict[str, Any] | None = None
    calculation: list[str] = field(default_factory=list)
    mistake: str | None = None
    advice: str | None = None

    @staticmethod
    def of(method: str, parts: Sequence[Part], praise: str, **details: Any) -> Verdict:
        """The verdict on a finished check. Its message is `praise`, or the first complaint."""
        complaints = [part.message for part in parts if not part.passed]
        if complaints:
            return Verdict(False, method, complaints[0], _earned(parts), list(parts), **details)
        return Verdict(True, method, praise, 1.0, list(parts), **details)

    @staticmethod
    def stopped(
        method: str, message: str, parts: Sequence[Part] = (), mistake: str = "error"
    ) -> Verdict:
        """The verdict on code that raised, hung or died. It keeps the marks earned so far."""
        return Verdict(False, method, message, _earned(parts), list(parts), mistake=mistake)

    def __str__(self) -> str:
        """What `snaketd check` prints."""
        return "\n".join(map(sanitize_text, report(self)))

    def _repr_pretty_(self, printer: Any, is_cycle: bool) -> None:
        printer.text(str(self))  # in a notebook

    def __repr__(self) -> str:
        outcome = "passed" if self.passed else "failed"
        return f"<Verdict: {outcome}, score {self.score:g}. {sanitize_text(self.message)}>"


def _earned(parts: Sequence[Part]) -> float:
    return min(ALMOST, round(math.fsum(part.score * part.weight for part in parts), 4))

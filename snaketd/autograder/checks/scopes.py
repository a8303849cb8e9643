"""Families of methods, by their traits."""

from typing import NamedTuple

from snaketd.algorithms.common.method import CONTROL, Backup, BackupDepth, Method
from snaketd.algorithms.common.update_log import (
    EXPECTED_TERM,
    MAX_TERM,
    SAMPLED_TERM,
    TERMINAL_TERM,
)
from snaketd.algorithms.double_q import METHODS as DOUBLE_METHODS
from snaketd.algorithms.dyna import METHODS as DYNA_METHODS

# Their draws decide their updates, so each is checked by what must hold whatever it draws.
DOUBLE_Q, DYNA_Q = DOUBLE_METHODS[0], DYNA_METHODS[0]


def backup_of(method: Method) -> Backup | None:
    if method in (DOUBLE_Q, DYNA_Q):
        return Backup("step", MAX_TERM)
    return method.algorithm.backup if method.algorithm else None


class Scope(NamedTuple):
    """The methods that can be checked and have these traits. What is left out may be anything."""

    span: BackupDepth | None = None
    ends_on: tuple[int, ...] = ()
    kind: str | None = None
    importance_sampled: bool | None = None
    double: bool | None = None

    def covers(self, method: Method) -> bool:
        backup = backup_of(method)
        if backup is None or method.algorithm is None:
            return False
        return (
            self.span in (None, backup.depth)
            and (not self.ends_on or backup.last_term_type in self.ends_on)
            and self.kind in (None, method.category)
            and self.importance_sampled in (None, method.algorithm.uses_importance_sampling)
            and self.double in (None, method == DOUBLE_Q)
        )


EVERY = Scope()
BOOTSTRAPPING = Scope(ends_on=(SAMPLED_TERM, MAX_TERM, EXPECTED_TERM))
ON_POLICY = Scope(ends_on=(SAMPLED_TERM,), kind=CONTROL)
OFF_POLICY = Scope(ends_on=(MAX_TERM,), double=False)
STEPWISE = Scope("step")
EXPECTING = Scope("step", (EXPECTED_TERM,))
DOUBLE = Scope(double=True)
N_STEP = Scope("n steps")
TRACED = Scope("traces")
WATKINS = Scope("traces", (MAX_TERM,))
WHOLE_EPISODE = Scope("episode")
MONTE_CARLO = Scope(ends_on=(TERMINAL_TERM,))
IMPORTANCE_SAMPLED = MONTE_CARLO._replace(importance_sampled=True)
UNWEIGHTED = MONTE_CARLO._replace(importance_sampled=False)
UNWEIGHTED_CONTROL = UNWEIGHTED._replace(kind=CONTROL)

"""What a function met, in the form in which any code's updates are judged."""

from collections.abc import Iterator
from itertools import accumulate, pairwise

import numpy as np

from snaketd.algorithms.common.method import Method
from snaketd.array_types import FloatArray
from snaketd.autograder.checks import scopes
from snaketd.autograder.checks.evidence import Evidence, Levels, Moment, Round, Rows
from snaketd.autograder.checks.recording import Recording
from snaketd.autograder.introspection.function_trial import PLAYED


def seen_tables(record: Recording) -> list[FloatArray]:
    """The table before each watched step and after the last, if it is the one that it learns in."""
    tables = [look.table for look in record.looks if look.table is not None]
    if len(tables) < len(record.looks) or not returns_what_was_seen(record):
        return []
    # It may only be filled in at the end, or else it never learns at all.
    waits = _same(tables[0], tables[-2]) and not _same(tables[0], record.last.table)
    return [] if waits else tables


def returns_what_was_seen(record: Recording) -> bool:
    seen, returned = record.last.table, record.returned
    if seen is None or returned is None or seen.shape == returned.shape:
        return returned is None or _same(seen, returned)
    first, second = np.hsplit(seen, 2)
    return any(
        _same(each, returned) for each in (first, second, first + second, (first + second) / 2)
    )


def _same(one: FloatArray | None, other: FloatArray | None) -> bool:
    if one is None or other is None:
        return False
    return np.allclose(one[PLAYED], other[PLAYED], rtol=1e-6, atol=1e-9, equal_nan=True)


def moments_of(record: Recording) -> list[Moment]:
    """Of every step. Those that were not watched have the last settings that were seen."""
    levels = [dict(look.levels) for look in record.looks]
    if len({each.get("n") for each in levels}) > 1:  # then it counts something
        levels = [{name: each[name] for name in each if name != "n"} for each in levels]
    steps = [step for episode in record.episodes for step in episode]
    levels += levels[-1:] * (len(steps) + 1 - len(levels))
    return [Moment(step, *around) for step, around in zip(steps, pairwise(levels), strict=False)]


def evidences(record: Recording, method: Method, given: Levels) -> Iterator[Evidence]:
    """The finest first. Code may put an update off, so one that fails is tried at the next."""
    moments, tables = moments_of(record), seen_tables(record)
    visited = np.zeros(record.shape, dtype=bool)
    for step, *_ in moments:
        visited[step.state, 0 if method.is_prediction else step.action] = True

    def rows(table: FloatArray) -> Rows:
        """The mean of no returns may be NaN."""
        untried = np.tile(~visited, table.shape[1] // visited.shape[1])
        listed: Rows = np.where(np.isnan(table) & untried, 0, table).tolist()
        return listed

    def rounds(ends: list[int]) -> Evidence:
        parts = [Round(moments[at:end], rows(tables[end])) for at, end in pairwise([0, *ends])]
        return Evidence(rows(tables[0]), parts, given, has_ties=True)

    if tables:
        played = accumulate(len(each) for each in record.episodes if each[-1].terminated)
        ends = [end for end in played if end < len(tables)]
        if scopes.STEPWISE.covers(method) or scopes.TRACED.covers(method):
            yield rounds(list(range(1, ends[-1] + 1)))
        if not scopes.DOUBLE.covers(method):
            yield rounds(ends)
    # Over a whole run a constant α would wear early slips away, but an average forgets nothing.
    puts_off = not tables or (
        scopes.MONTE_CARLO.covers(method) and _same(tables[0], tables[ends[0]])
    )
    # Double Q's updates cannot be told from the one table that it returns.
    if record.returned is not None and puts_off and not scopes.DOUBLE.covers(method):
        first = record.looks[0].table
        known = returns_what_was_seen(record)
        start = np.nan_to_num(first) if known and first is not None else record.start_by_unreached
        yield Evidence(rows(start), [Round(moments, rows(record.returned))], given, has_ties=True)

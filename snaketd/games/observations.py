"""The observations of one participant in a race.

Until the race ends, a screen may show only these, and not the world's model.
"""

from collections import Counter
from typing import NamedTuple

from snaketd.games.label_shuffle import LabelShuffle
from snaketd.worlds.spec import RevealedCells, TransitionEvent, WorldTransition
from snaketd.worlds.world import World

BUMP_EVENT = TransitionEvent("bump", "Bump.", "bumps")


class Observation(NamedTuple):
    """One move, as seen by the race participant who made it.

    If the race hides the map (level "names"), `landing_state` equals `next_state`, and `event` and
    `path` are empty.
    """

    state: int
    key: int
    reward: float
    next_state: int
    terminated: bool
    landing_state: int  # the state reached before any snake, ladder or fall
    event: TransitionEvent  # named ladder, snake, fall, hole, goal, bump, slip, ... or ""
    path: tuple[int, ...]  # on a board, one square per pip of the roll, up to `landing_state`


class ObservationHistory:
    """The states, rewards and map cells that one race participant has observed so far.

    If `is_names_only`, no geometry is revealed, so `cells`, `edges` and `jumps` stay empty.
    """

    def __init__(self, world: World, label_shuffle: LabelShuffle, is_names_only: bool) -> None:
        self._world, self._label_shuffle, self._is_names_only = world, label_shuffle, is_names_only
        self.visit_counts: Counter[int] = Counter()  # in order of first visit
        # For each (state, key), the count of each (reward, next state, terminated).
        self.outcome_counts: dict[tuple[int, int], Counter[tuple[float, int, bool]]] = {}
        self.rewards: dict[int, float] = {}  # the latest reward for landing on each state
        self.terminal_states: set[int] = set()  # the states on which an episode ended
        self.cells: dict[int, str] = {}  # the map symbol of each grid cell entered or bumped
        self.edges: set[tuple[int, str]] = set()  # (cell, direction) blocked by the map's edge
        self.jumps: dict[int, int] = {}  # source to destination: snakes, ladders, grid jumps

    def record_visit(self, state: int) -> None:
        self.visit_counts[state] += 1
        self._reveal_cell(state)

    def record_move(self, move: WorldTransition) -> Observation:
        """Add what `move` reveals to the history, and return it as an observation."""
        world, key = self._world, self._label_shuffle.key_actions.index(move.action)
        outcome = move.reward, move.next_state, move.terminated
        self.outcome_counts.setdefault((move.state, key), Counter())[outcome] += 1
        self.record_visit(move.next_state)
        if move.terminated:
            self.terminal_states.add(move.next_state)
        landing_state, event, revealed_cells = move.next_state, TransitionEvent(), RevealedCells()
        if not self._is_names_only:
            landing_state, event = world.get_landing_state(move), world.get_event(move)
            self._reveal_cell(landing_state)
            revealed_cells = world.spec.get_revealed_cells(move, landing_state)
        if revealed_cells.jump:
            self.jumps.update([revealed_cells.jump])
        if revealed_cells.wall_state is not None:
            self._reveal_cell(revealed_cells.wall_state)
            event = BUMP_EVENT
        elif revealed_cells.edge_direction:
            self.edges.add((move.state, revealed_cells.edge_direction))
            event = BUMP_EVENT
        else:
            self.rewards[landing_state] = move.reward
        return Observation(move.state, key, *outcome, landing_state, event, revealed_cells.path)

    def _reveal_cell(self, state: int) -> None:
        if not self._is_names_only and (symbol := self._world.spec.get_cell_symbol(state)):
            self.cells[state] = symbol

"""Orthogonal routing and drawing of the edges of a state graph."""

import heapq
from collections.abc import Iterable, Sequence
from itertools import pairwise

from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.layout import Box

Cell = tuple[int, int]  # the (x, y) position of one character
EdgePath = list[Cell]  # from inside the source node to inside the target; empty if unroutable
EdgeGlyph = tuple[int, int, str]  # x, y, character

DIRECTIONS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # up, right, down, left
ARROWHEADS = "▲▶▼◀"
LINE_GLYPHS = " │─╰││╭├─╯─┴╮┤┬┼"  # indexed by a bit mask of connected DIRECTIONS
DASHED_LINE_TABLE = str.maketrans("─│", "╌┊")
# Routing costs. A horizontal step costs 1, and a vertical step costs 2.
TURN_COST = 4
CROSSING_COST = 3
OVERLAP_COST = 14
NODE_ADJACENCY_COST = 2
ARROWHEAD_OVERLAP_COST = 40


class EdgeRouter:
    """A router whose edges go around the nodes' `boxes` and avoid earlier edges if possible."""

    def __init__(self, boxes: Sequence[Box], width: int, height: int) -> None:
        self._boxes = boxes
        # The extra cost of each cell that is outside every node.
        self._free_cell_costs = {(x, y): 0 for x in range(width) for y in range(height)}
        for x, y, box_width, box_height in boxes:
            for cell in _list_box_cells(Box(x - 1, y - 1, box_width + 2, box_height + 2)):
                if cell in self._free_cell_costs:
                    self._free_cell_costs[cell] = NODE_ADJACENCY_COST
        for box in boxes:
            for cell in _list_box_cells(box):
                self._free_cell_costs.pop(cell, None)
        # By (cell, axis): the source nodes of the edges that pass through. Axis 0 is vertical.
        self._sources_by_segment: dict[tuple[Cell, int], set[int]] = {}
        # The node that each arrowhead points to, or -1 in cells reserved for a self-loop.
        self._arrowhead_targets: dict[Cell, int] = {}

    def route_self_loop(self, state: int) -> EdgePath:
        """Return the path of a short loop above the node of `state`, which later edges avoid."""
        x, y, width, _ = self._boxes[state]
        path = [(x, y), *((x + step, y - 1) for step in range(min(3, width - 1) + 1))]
        for cell in [*path[1:], _get_adjacent_cell(path[-1], 1)]:
            self._arrowhead_targets[cell] = -1
        return [*path, (path[-1][0], y)]

    def route_edge(self, source: int, target: int) -> EdgePath:
        """Return a low-cost path from node `source` to node `target`, or [] if there is none.

        The search is weighted A*. The path is recorded, so that later edges avoid it.
        """
        left, top, width, height = self._boxes[target]
        goal_costs = {
            (cell, (direction + 2) % 4): penalty
            for cell, direction, penalty in self._list_ports(target)
        }
        # (priority, cost, cell, direction, path prefix). Direction -1 marks a complete path.
        queue: list[tuple[float, float, Cell, int, tuple[Cell, ...]]] = []

        def push_candidate(
            cost: float, cell: Cell, direction: int, path_prefix: tuple[Cell, ...]
        ) -> None:
            cost += 2 - direction % 2 + self._compute_penalty(cell, direction, source, target)
            heuristic = max(left - 1 - cell[0], cell[0] - left - width, 0)
            heuristic += 2 * max(top - 1 - cell[1], cell[1] - top - height, 0)
            heapq.heappush(queue, (cost + 1.3 * heuristic, cost, cell, direction, path_prefix))

        for cell, direction, penalty in self._list_ports(source):
            push_candidate(penalty, cell, direction, (_get_adjacent_cell(cell, direction + 2),))
        visited = set()
        while queue:
            _, cost, cell, direction, path_prefix = heapq.heappop(queue)
            if direction < 0:
                return self._reserve_path([*path_prefix, cell], source, target)
            if (cell, direction) in visited:
                continue
            visited.add((cell, direction))
            path = (*path_prefix, cell)
            if (cell, direction) in goal_costs:
                is_occupied = any((cell, axis) in self._sources_by_segment for axis in (0, 1))
                total_cost = cost + goal_costs[cell, direction]
                if is_occupied and cell not in self._arrowhead_targets:
                    total_cost += ARROWHEAD_OVERLAP_COST
                end_cell = _get_adjacent_cell(cell, direction)
                heapq.heappush(queue, (total_cost, total_cost, end_cell, -1, path))
            for next_direction in (direction, (direction + 1) % 4, (direction + 3) % 4):
                next_cell = _get_adjacent_cell(cell, next_direction)
                if next_cell not in self._free_cell_costs or (next_cell, next_direction) in visited:
                    continue
                turn_cost = TURN_COST + self._compute_penalty(cell, next_direction, source, target)
                next_cost = cost + turn_cost * (next_direction != direction)
                push_candidate(next_cost, next_cell, next_direction, path)
        return []

    def _list_ports(self, state: int) -> list[tuple[Cell, int, float]]:
        """Return (cell, outward direction, off-center penalty) for the cells around a node."""
        x, y, width, height = self._boxes[state]
        ports = [((x - 1, y + row), 3, 0.1 * row) for row in range(height)]
        ports += [((x + width, y + row), 1, 0.1 * row) for row in range(height)]
        for column in range(1, width - 1):
            penalty = 1.2 * abs(column - width // 2) ** 0.5
            ports += [((x + column, y - 1), 0, penalty), ((x + column, y + height), 2, penalty)]
        return [port for port in ports if port[0] in self._free_cell_costs]

    def _compute_penalty(self, cell: Cell, direction: int, source: int, target: int) -> int:
        """Return the extra cost of crossing `cell`, from nearby nodes and earlier edges."""
        penalty = self._free_cell_costs[cell]
        if cell in self._arrowhead_targets:
            penalty += (
                OVERLAP_COST if self._arrowhead_targets[cell] == target else ARROWHEAD_OVERLAP_COST
            )
        if parallel_sources := self._sources_by_segment.get((cell, direction % 2)):
            return penalty + (1 if parallel_sources == {source} else OVERLAP_COST)
        return penalty + CROSSING_COST * ((cell, 1 - direction % 2) in self._sources_by_segment)

    def _reserve_path(self, path: EdgePath, source: int, target: int) -> EdgePath:
        for from_cell, to_cell in pairwise(path):
            axis = _get_direction(from_cell, to_cell) % 2
            for cell in (from_cell, to_cell):
                self._sources_by_segment.setdefault((cell, axis), set()).add(source)
        self._arrowhead_targets[path[-2]] = target
        return path


def compute_edge_glyphs(paths: Iterable[EdgePath]) -> list[EdgeGlyph]:
    """Return the line and arrowhead characters of `paths`, with junctions where they meet."""
    connection_bits: dict[Cell, int] = {}
    arrowheads = {}
    for path in filter(None, paths):
        for previous_cell, cell, next_cell in zip(path, path[1:], path[2:], strict=False):
            connection_bits[cell] = (
                connection_bits.get(cell, 0)
                | 1 << _get_direction(cell, previous_cell)
                | 1 << _get_direction(cell, next_cell)
            )
        arrowheads[path[-2]] = ARROWHEADS[_get_direction(path[-2], path[-1])]
    return [
        (*cell, arrowheads.get(cell, LINE_GLYPHS[bits])) for cell, bits in connection_bits.items()
    ]


def draw_edge_label(canvas: Canvas, path: EdgePath, text: str, foreground: int) -> bool:
    """Draw `text` as near the middle of `path` as possible, and return whether it fit.

    The label goes on a horizontal segment, or else beside a vertical one.
    """
    width, interior_cells = canvas.measure_text(text), path[1:-1]

    def can_fit_label(x: int, y: int, allowed_chars: str) -> bool:
        if x < 0 or x + width + 2 > canvas.width or not 0 <= y < canvas.height:
            return False
        chars, _, backgrounds = canvas.get_row(canvas.top + y)
        columns = slice(canvas.left + x, canvas.left + x + width + 2)
        is_free = set(chars[columns]) <= set(canvas.apply_ascii_fallback(allowed_chars))
        return is_free and len(set(backgrounds[columns])) == 1

    cell_count = len(interior_cells)
    indices = sorted(range(cell_count), key=lambda index: abs(2 * index + 1 - cell_count))
    for index in indices:
        x, y = interior_cells[index]
        left = x - width // 2 - 1
        is_within_edge = {(left - 1, y), (left + width + 2, y)} <= set(interior_cells)
        if is_within_edge and can_fit_label(left, y, "─"):
            canvas.draw_text(left, y, f" {text} ", foreground)
            return True
    for index in indices:
        x, y = interior_cells[index]
        is_vertical = _get_direction((x, y), path[index + 2]) % 2 == 0
        for left in (x + 1, x - width - 2):
            if is_vertical and can_fit_label(left, y, " "):
                canvas.draw_text(left + 1, y, text, foreground)
                return True
    return False


def _list_box_cells(box: Box) -> list[Cell]:
    return [(box.x + x, box.y + y) for x in range(box.width) for y in range(box.height)]


def _get_adjacent_cell(cell: Cell, direction: int) -> Cell:
    dx, dy = DIRECTIONS[direction % 4]
    return cell[0] + dx, cell[1] + dy


def _get_direction(from_cell: Cell, to_cell: Cell) -> int:
    return DIRECTIONS.index((to_cell[0] - from_cell[0], to_cell[1] - from_cell[1]))

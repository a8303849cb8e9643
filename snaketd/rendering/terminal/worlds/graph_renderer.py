"""Rendering of a small MDP as a graph of named states and transition edges."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np

from snaketd.array_types import BoolArray
from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.layout import Box
from snaketd.rendering.terminal.palette import BOLD, DIM, MUTED
from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point
from snaketd.rendering.terminal.worlds.graph_edges import (
    DASHED_LINE_TABLE,
    Cell,
    EdgeGlyph,
    EdgePath,
    EdgeRouter,
    compute_edge_glyphs,
    draw_edge_label,
)
from snaketd.rendering.terminal.worlds.graph_layout import (
    Position,
    arrange_nodes,
    complete_layout,
    compute_grid_shape,
    find_nearest_in_direction,
)
from snaketd.rendering.terminal.worlds.state_list_renderer import (
    MAX_GRAPH_STATE_COUNT,
    TRANSITION_TABLE_HEIGHT,
    TRANSITION_TABLE_WIDTH,
    LayoutWithTable,
    StateListRenderer,
)
from snaketd.rendering.terminal.worlds.transition_table import (
    format_action_names,
    format_percent,
    truncate_middle,
)
from snaketd.worlds.mdp import MdpSpec
from snaketd.worlds.table_world import TableSpec
from snaketd.worlds.world import World

MAX_EDGE_COUNT = 30  # with more edges, only those from the focus state are drawn
MAX_LABEL_COUNT = 4
NODE_HEIGHT, MIN_NODE_WIDTH, MAX_NODE_WIDTH = 2, 6, 22
MIN_COLUMN_GAP, MAX_COLUMN_GAP, MAX_ROW_GAP, MARGIN = 4, 24, 5, 2
Edge = tuple[int, int]  # source state, target state


class GraphLayout(LayoutWithTable):
    """The node boxes and edge paths of a graph, for one available size."""

    def __init__(self, renderer: GraphRenderer, width: int, height: int, is_compact: bool) -> None:
        self._renderer, (row_count, column_count) = renderer, renderer.grid_shape
        inner_width = width - 2 * MARGIN
        node_width = min(
            renderer.node_width,
            (inner_width - (MIN_COLUMN_GAP + 1) * (column_count - 1)) // column_count,
        )
        node_width = max(MIN_NODE_WIDTH, node_width)
        column_gap = min(
            MAX_COLUMN_GAP, (inner_width - node_width * column_count) // max(1, column_count - 1)
        )
        spare_height = height - renderer.min_height
        # Spare rows go first to two-row gaps, then to the transition table, then to wider gaps.
        preferred_table_height = 0 if is_compact else renderer.transition_table_height
        table_height = min(
            spare_height, preferred_table_height, max(2, spare_height - (row_count - 1))
        )
        spare_height -= table_height
        row_gap = min(MAX_ROW_GAP, 1 + spare_height // max(1, row_count - 1))
        spare_height -= (row_gap - 1) * (row_count - 1)
        top, bottom = 1 + (spare_height > 2), min(spare_height, 2)
        graph_width = node_width * column_count + column_gap * (column_count - 1)
        self.width = min(
            width, max(graph_width + 2 * MARGIN, 0 if is_compact else TRANSITION_TABLE_WIDTH)
        )
        self.table_top = top + row_count * NODE_HEIGHT + (row_count - 1) * row_gap + bottom
        self.height, left = self.table_top + table_height, (self.width - graph_width) // 2
        self._boxes = [
            Box(
                left + column * (node_width + column_gap),
                top + row * (NODE_HEIGHT + row_gap),
                node_width,
                NODE_HEIGHT,
            )
            for row, column in renderer.positions
        ]
        self._edge_path_cache: dict[int | None, dict[Edge, EdgePath]] = {}

    def get_box(self, state: int) -> Box:
        return self._boxes[state]

    def iter_visible_boxes(self) -> Iterator[tuple[int, Box]]:
        return enumerate(self._boxes)

    def get_edge_paths(self, focus_state: int) -> dict[Edge, EdgePath]:
        """Return the path of each (source, target) edge, routing the edges on first use.

        With more than `MAX_EDGE_COUNT` edges, only those from `focus_state` are included.
        """
        source_filter = focus_state if self._renderer.is_dense else None
        positions = self._renderer.positions
        if source_filter not in self._edge_path_cache:
            router = EdgeRouter(self._boxes, self.width, self.table_top)
            edges = [edge for edge in self._renderer.edges if source_filter in (None, edge[0])]
            edges.sort(key=lambda edge: math.dist(positions[edge[0]], positions[edge[1]]))
            self._edge_path_cache[source_filter] = {
                (source, target): router.route_self_loop(source)
                if source == target
                else router.route_edge(source, target)
                for source, target in edges
            }
        return self._edge_path_cache[source_filter]

    @cached_property
    def background_glyphs(self) -> list[EdgeGlyph]:
        """The (x, y, character) glyphs of all edges, or none if there are too many edges."""
        if self._renderer.is_dense:
            return []
        return compute_edge_glyphs(self.get_edge_paths(0).values())


class GraphRenderer(StateListRenderer):
    """The renderer for a small MDP. It falls back to a state list if the graph does not fit."""

    spec_types = TableSpec, MdpSpec

    @classmethod
    def can_render(cls, world: World) -> bool:
        return world.n_states <= MAX_GRAPH_STATE_COUNT

    @cached_property
    def edges(self) -> dict[Edge, dict[int, float]]:
        """The transition probabilities, as {(state, next state): {action: probability}}."""
        world, table = self.world, self.world.table
        edges: dict[Edge, dict[int, float]] = {}
        # An outcome that ends the episode has an edge only if it leads to a terminal state.
        terminates_in_decision_state = (
            table.terminated & world.decision_state_mask[table.next_state]
        )
        edge_mask = world.possible_outcome_mask & ~terminates_in_decision_state
        for state, action, outcome_index in np.argwhere(edge_mask).tolist():
            index = state, action, outcome_index
            probabilities = edges.setdefault((state, int(table.next_state[index])), {})
            probabilities[action] = probabilities.get(action, 0) + float(table.probability[index])
        return edges

    @cached_property
    def is_dense(self) -> bool:
        return sum(source != target for source, target in self.edges) > MAX_EDGE_COUNT

    # Layout.

    @cached_property
    def positions(self) -> list[Position]:
        state_count = self.world.n_states
        if isinstance(self.spec, MdpSpec) and self.spec.layout:
            return complete_layout(self.spec.layout, state_count)
        column_count = (
            2 if state_count == 4 else 4 if state_count > 9 and self.node_width <= 10 else 3
        )
        return arrange_nodes(
            state_count, self.edges, self.world.start_state, min(state_count, column_count)
        )

    @cached_property
    def grid_shape(self) -> tuple[int, int]:
        return compute_grid_shape(self.positions)

    @property
    def min_height(self) -> int:
        return (NODE_HEIGHT + 1) * self.grid_shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        return self.min_height + self.grid_shape[0], self.grid_shape[1]

    @property
    def node_width(self) -> int:
        return min(MAX_NODE_WIDTH, max(self.name_width + 2, self.cell_width))

    @property
    def min_width(self) -> int:
        return self._compute_width(min(self.node_width, 10), MIN_COLUMN_GAP + 1)

    def _compute_width(self, node_width: int, gap: int) -> int:
        return self.grid_shape[1] * (node_width + gap) - gap + 2 * MARGIN

    @cached_property
    def transition_table_height(self) -> int:
        line_counts = (
            sum(math.ceil(len(outcomes) / 3) for _, outcomes in self.get_transition_entries(state))
            for state in range(self.world.n_states)
        )
        return 1 + min(2 * TRANSITION_TABLE_HEIGHT, max(line_counts))

    def create_layout(
        self, width: int, height: int, focus_state: int, is_compact: bool
    ) -> LayoutWithTable:
        is_too_small = (
            width < self._compute_width(MIN_NODE_WIDTH, MIN_COLUMN_GAP) or height < self.min_height
        )
        if is_too_small or (
            is_compact and self._should_use_list(width) and height >= self.world.n_states
        ):
            return super().create_layout(width, height, focus_state, is_compact)
        return _get_cached_layout(self, width, height, is_compact)

    def _should_use_list(self, width: int) -> bool:
        """Return whether a graph in `width` columns would omit edges or truncate state names.

        A compact map then shows a state list, because it has no cursor to reveal what is missing.
        """
        return self.is_dense or self._compute_width(self.node_width, MIN_COLUMN_GAP + 1) > width

    def find_neighbor(self, state: int, dy: int, dx: int) -> int:
        return find_nearest_in_direction(self.positions, state, dy, dx)

    def compute_print_size(self, width: int, shows_values: bool) -> tuple[int, int] | None:
        if self._should_use_list(width):
            return min(width, super().min_width), self.world.n_states
        height = self.shape[0] + self.grid_shape[0] - 1
        return min(width, self._compute_width(self.node_width, gap=12)), height

    # Drawing.

    def get_cell_background(self, state: int) -> int:
        return palette.ALTERNATE_CELL_BACKGROUND

    def draw_cell_label(self, state: int, cell: Canvas, foreground: int) -> None:
        if cell.height > 1:
            name = truncate_middle(cell, self.world.state_names[state], cell.width)
            is_dim = foreground in (DIM, MUTED) and self.world.decision_state_mask[state]
            x = (cell.width - cell.measure_text(name) + 1) // 2
            cell.draw_text(x, 0, name, palette.TEXT if is_dim else foreground)

    def draw_token(
        self, world_map: WorldMap, point: Point, name: str, color: int, token_offset: int
    ) -> None:
        """Draw a player's token in a node.

        Two tokens in one node become side-by-side initials, so that the state's name stays visible.
        """
        if token_offset and world_map.cell_height > 1:
            x, y = int(point[0] - 1) // 2, int(point[1] + 0.5) // 4
            world_map.canvas.draw_text(x - 1, y, "   ", MUTED)  # erase "start" between the tokens
            point, name, token_offset = (point[0] + 4 * token_offset, point[1]), name[0], 0
        super().draw_token(world_map, point, name, color, token_offset)

    def draw_annotations(self, world_map: WorldMap, chosen_mask: BoolArray | None) -> None:
        if isinstance(layout := world_map.layout, GraphLayout):
            canvas = world_map.canvas.get_region(0, 0, None, layout.table_top)
            has_table = layout.height > layout.table_top
            if has_table or not self.is_dense:
                self._draw_edges(
                    canvas, layout, world_map.focus_state if has_table else None, chosen_mask
                )
            for _, cell in world_map.iter_cells() if not canvas.display.has_color else ():
                for y in range(NODE_HEIGHT):
                    cell.draw_glyph(0, y, "[", MUTED)
                    cell.draw_glyph(cell.width - 1, y, "]", MUTED)
        super().draw_annotations(world_map, chosen_mask)

    def _draw_edges(
        self,
        canvas: Canvas,
        layout: GraphLayout,
        focus_state: int | None,
        chosen_mask: BoolArray | None,
    ) -> None:
        """Draw the edges, highlighting those that the actions in `chosen_mask` can follow.

        If `chosen_mask` is None, the edges from `focus_state` are highlighted. Highlighted edges
        from `focus_state` are labeled if there are at most `MAX_LABEL_COUNT`.
        """
        paths = layout.get_edge_paths(focus_state or 0)
        highlighted_edges: dict[Edge, list[int]] = {}
        for edge in paths:
            source = edge[0]
            if chosen_mask is None:
                actions = list(self.edges[edge]) if source == focus_state else []
            else:
                actions = [action for action in self.edges[edge] if chosen_mask[source, action]]
            if actions:
                highlighted_edges[edge] = actions
        is_dashed = bool(highlighted_edges) and not canvas.display.has_color
        for x, y, char in layout.background_glyphs:
            canvas.draw_text(x, y, char.translate(DASHED_LINE_TABLE) if is_dashed else char, DIM)
        foregrounds: dict[Cell, int] = {}
        for edge, actions in highlighted_edges.items():
            most_probable_action = max(actions, key=self.edges[edge].__getitem__)
            foregrounds |= dict.fromkeys(paths[edge], self.get_action_color(most_probable_action))
        for x, y, char in compute_edge_glyphs(paths[edge] for edge in highlighted_edges):
            canvas.draw_text(x, y, char, foregrounds[x, y] | BOLD)
        labeled_edges = [
            edge for edge in highlighted_edges if edge[0] == focus_state and paths[edge]
        ]
        for edge in labeled_edges if len(labeled_edges) <= MAX_LABEL_COUNT else ():
            for text in self._format_edge_labels(edge, highlighted_edges[edge]):
                if draw_edge_label(canvas, paths[edge], text, foregrounds[paths[edge][-2]]):
                    break

    def _format_edge_labels(self, edge: Edge, actions: list[int]) -> list[str]:
        """Return the candidate labels for `edge`, most detailed first."""
        probabilities = [self.edges[edge][action] for action in actions]
        percentages = [
            "" if math.isclose(probability, 1) else format_percent(probability)
            for probability in probabilities
        ]
        names = [
            f"{self.action_symbols[action]} {percentage}".strip()
            for action, percentage in zip(actions, percentages, strict=True)
        ]
        labels = [", ".join(names)]
        if len(set(percentages)) == 1:
            labels.append(f"{format_action_names(self.world, actions)} {percentages[0]}".strip())
        if len(percentages) == 1 and percentages[0]:
            labels.append(percentages[0])
        return labels


_get_cached_layout = lru_cache(maxsize=32)(GraphLayout)

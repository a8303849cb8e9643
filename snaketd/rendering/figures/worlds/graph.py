"""The plotter of small MDPs with named states."""

import math
from functools import cached_property

import numpy as np

from snaketd.array_types import FloatArray
from snaketd.formatting import format_compact
from snaketd.rendering.figures.colors import (
    FAINT_FOREGROUND,
    FOREGROUND,
    MUTED_FOREGROUND,
    WHITE,
    ColorScale,
    apply_unicode_minus,
)
from snaketd.rendering.figures.painter import (
    CIRCLE,
    SQUARE,
    AxesPainter,
    create_arc,
    create_arrowhead,
    measure_text,
)
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.figures.world_plotter import LegendEntry, Marker
from snaketd.rendering.figures.worlds.cells import CellPlotter
from snaketd.rendering.terminal.worlds.graph_renderer import GraphRenderer

Edge = tuple[int, int | None]  # (source, target); None ends the episode without a target node
NODE_GAP = np.array([2.1, 1.4])
LABEL_FONT_SIZE, MAX_LABEL_WIDTH = 0.2, 1.75
MAX_LABELED_EDGE_COUNT, MAX_LABEL_LINE_COUNT, MAX_FAINT_EDGE_COUNT = 14, 2, 40


class GraphPlotter(CellPlotter):
    """A plotter of the states as a directed graph, with the policy's edges dark and labeled."""

    renderer_class = GraphRenderer
    renderer: GraphRenderer

    @cached_property
    def edges(self) -> dict[Edge, dict[int, tuple[float, float]]]:
        """The transitions, as `edges[source, target][action] = (probability, weighted reward)`.

        The weighted reward is the sum of probability times reward over the edge's outcomes.
        """
        edges: dict[Edge, dict[int, tuple[float, float]]] = {}
        for state, action, outcome in np.argwhere(self.world.possible_outcome_mask).tolist():
            transition = self.world.get_transition(state, action, outcome)
            probability = float(self.world.table.probability[state, action, outcome])
            has_no_target = (
                transition.terminated and self.world.decision_state_mask[transition.next_state]
            )
            target = None if has_no_target else transition.next_state
            edge_actions = edges.setdefault((state, target), {})
            previous_probability, weighted_reward = edge_actions.get(action, (0, 0))
            edge_actions[action] = (
                previous_probability + probability,
                weighted_reward + probability * transition.reward,
            )
        return edges

    @cached_property
    def _node_positions(self) -> FloatArray:
        """The (x, y) center of each node in layout coordinates: map units, not yet translated.

        `centers` has the same points relative to the map's top left corner.
        """
        stride = np.add(NODE_GAP, (self.cell_width, 1))
        return np.asarray(np.array(self.renderer.positions)[:, ::-1] * stride)

    @cached_property
    def _edge_curves(self) -> dict[Edge, FloatArray]:
        """The points of each edge in layout coordinates, trimmed at its nodes' borders."""
        curves = {}
        for source, target in self.edges:
            start = self._node_positions[source]
            if target is None:
                curve = np.linspace(start, start + np.array([0.5, 0.95]), 40)
            elif target == source:
                curve = start + (0, -0.62) + 0.33 * np.roll(CIRCLE, -12, axis=0)
            else:
                curve = self._route_edge(source, target)
            nodes = [source] if target is None else [source, target]
            curves[source, target] = curve[~self._is_inside_nodes(curve, nodes)]
        return curves

    def _route_edge(self, source: int, target: int) -> FloatArray:
        """Return the arc from `source` to `target` that overlaps the other nodes least.

        A few fixed curvatures are tried. If the reverse edge exists, none is straight.
        """
        other_states = [
            state for state in range(self.world.n_states) if state not in (source, target)
        ]
        min_offset = 0.24 * ((target, source) in self.edges)
        offsets = (min_offset, 0.5, 0.85, 1.15, -0.6, 1.5, -1.15)
        curves = [
            create_arc(self._node_positions[source], self._node_positions[target], offset)
            for offset in offsets
        ]
        return min(curves, key=lambda curve: int(self._is_inside_nodes(curve, other_states).sum()))

    def _is_inside_nodes(self, points: FloatArray, states: list[int]) -> np.ndarray:
        """Return, for each of `points`, whether it lies inside the node of one of `states`."""
        radii = self.cell_width / 2 + 0.08, 0.58
        offsets = (points[:, None] - self._node_positions[states]) / radii
        return np.asarray(((offsets**4).sum(axis=2) < 1).any(axis=1))

    @cached_property
    def _bounds(self) -> tuple[FloatArray, FloatArray]:
        """The top left and bottom right corners of the nodes, edges and space for labels."""
        padding = np.array([max(self.cell_width / 2 + 0.05, MAX_LABEL_WIDTH / 2), 0.55])
        points = [self._node_positions - padding, self._node_positions + padding]
        for (source, target), curve in self._edge_curves.items():
            top_padding = 0.55 if source == target else 0.2
            points += [curve - (0.1, top_padding), curve + np.array([0.1, 0.2])]
            points.append(
                curve[len(curve) // 2] + np.array([(-0.5, 0), (0.5, 0)]) * MAX_LABEL_WIDTH
            )
            if target is None:
                points.append(curve[-1:] + np.array([MAX_LABEL_WIDTH, 0.4]))
        all_points = np.concatenate(points)
        return all_points.min(axis=0), all_points.max(axis=0)

    @cached_property
    def centers(self) -> FloatArray:
        return self._node_positions - self._bounds[0]

    @property
    def size(self) -> tuple[float, float]:
        width, height = self._bounds[1] - self._bounds[0]
        return width, height

    @cached_property
    def cell_polygon(self) -> FloatArray:
        """The vertices of a node: a superellipse centered on the origin."""
        superellipse = np.sign(CIRCLE) * np.abs(CIRCLE) ** 0.45
        return np.asarray(superellipse * (self.cell_width / 2 + 0.02, 0.53))

    def get_state_markers(self, state: int) -> list[Marker]:
        """Return a marker on the node's lower border, where it does not hide the name."""
        (marker,) = super().get_state_markers(state)
        return [marker._replace(y=marker.y + 0.36, radius=0.17)]

    def draw_cells(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        """Draw the edges, then the nodes, then the edge labels."""
        policy_edges = {
            edge: [
                action
                for action in actions
                if map_data.policy_mask is None or map_data.available_policy_mask[edge[0], action]
            ]
            for edge, actions in self.edges.items()
        }
        policy_edges = {edge: actions for edge, actions in policy_edges.items() if actions}
        other_edges = [
            edge
            for edge in self.edges
            if edge not in policy_edges and len(self.edges) <= MAX_FAINT_EDGE_COUNT
        ]
        graph_painter = painter.with_transform(-self._bounds[0], 1)
        policy_line_width = 0.035 if len(policy_edges) <= MAX_FAINT_EDGE_COUNT else 0.012
        for edges, color, line_width in (
            (other_edges, FAINT_FOREGROUND, 0.02),
            (list(policy_edges), FOREGROUND, policy_line_width),
        ):
            curves = [self._edge_curves[edge] for edge in edges]
            graph_painter.draw_lines([curve[:-2] for curve in curves], color, line_width)
            graph_painter.draw_polygons(
                [create_arrowhead(curve, 0.1 + 2 * line_width) for curve in curves], color
            )
        fill_colors = self.get_fill_colors(map_data, color_scale)
        painter.draw_shapes(self.cell_polygon, self.centers, fill_colors, MUTED_FOREGROUND, 0.015)
        occupied_boxes = [
            np.array([*position, self.cell_width, 1.1]) for position in self._node_positions
        ]
        for edge in (*other_edges, *policy_edges):
            if edge[1] is None:
                position = self._edge_curves[edge][-1] + (0.1, 0.17)
                graph_painter.draw_text(position, "end", LABEL_FONT_SIZE, MUTED_FOREGROUND)
                occupied_boxes.append(np.array([*position, 0.5, 0.3]))
        if len(policy_edges) > MAX_LABELED_EDGE_COUNT:
            return
        for edge, actions in policy_edges.items():
            labels = (self._format_edge_label(edge, action) for action in actions)
            if lines := [label for label in labels if label]:
                lines = lines if len(lines) <= MAX_LABEL_LINE_COUNT else [f"{len(lines)} actions"]
                occupied_boxes.append(
                    self._draw_edge_label(graph_painter, edge, lines, np.array(occupied_boxes))
                )

    def _draw_edge_label(
        self, painter: AxesPainter, edge: Edge, lines: list[str], occupied_boxes: FloatArray
    ) -> FloatArray:
        """Draw `lines` beside or on `edge`, where they overlap least, and return their box.

        A box is (center x, center y, width, height).
        """
        curve, line_height = self._edge_curves[edge], 1.2 * LABEL_FONT_SIZE
        width = min(MAX_LABEL_WIDTH, LABEL_FONT_SIZE * max(map(measure_text, lines)))
        size = np.array([width + 0.08, line_height * len(lines)])
        outward_sign = 1 if curve[0, 0] > curve[-1, 0] else -1
        directions = np.array([(0, outward_sign), (0, -outward_sign), (1, 0), (-1, 0), (0, 0)])
        offsets = directions * (size / 2 + 0.07)
        anchors = curve[(len(curve) * np.array([0.5, 0.35, 0.65, 0.2, 0.8])).astype(int)]
        positions = (anchors[:, None] + offsets).reshape(-1, 2)
        distances = np.abs(positions[:, None] - occupied_boxes[:, :2])
        overlap_sizes = np.clip((size + occupied_boxes[:, 2:]) / 2 - distances, 0, None)
        overlap = overlap_sizes.prod(axis=2).sum(axis=1)
        curve_points = np.concatenate(list(self._edge_curves.values()))
        crossing_counts = (
            (np.abs(positions[:, None] - curve_points) < size / 2).all(axis=2).sum(axis=1)
        )
        low, high = self._bounds
        is_outside = ((positions - size / 2 < low) | (positions + size / 2 > high)).any(axis=1)
        position = positions[(300 * overlap + crossing_counts + 100 * is_outside).argmin()]
        painter.draw_shapes(SQUARE * size, position, WHITE)
        for row, line in enumerate(lines):
            y = position[1] + (line_height * (row + 0.5) - size[1] / 2)
            painter.draw_text((position[0], y), line, LABEL_FONT_SIZE, max_width=MAX_LABEL_WIDTH)
        return np.concatenate([position, size])

    def _format_edge_label(self, edge: Edge, action: int) -> str:
        """Return the name of `action`, and its probability and mean reward on `edge`.

        The name of a world's only action, a probability of 1 and a reward of 0 are omitted.
        """
        probability, weighted_reward = self.edges[edge][action]
        name = self.world.action_names[action] * (self.world.n_actions > 1)
        probability_text = "" if math.isclose(probability, 1) else f"{100 * probability:.3g}%"
        reward_text = ""
        if weighted_reward:
            mean_reward = float(f"{weighted_reward / probability:.3g}")
            reward_text = apply_unicode_minus(format_compact(mean_reward, show_sign=True))
        return " ".join(filter(None, (name, probability_text, reward_text)))

    def draw_start_outlines(self, painter: AxesPainter) -> None:
        painter.draw_shapes(
            self.cell_polygon, self.centers[self.start_states], "none", FOREGROUND, 0.06
        )

    def is_text_legible(self, points_per_unit: float) -> bool:
        """Return True at any scale, because a node is meaningless without its name."""
        return True

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        has_choice = self.world.n_actions > 1
        entries = [LegendEntry("grey arrows: not chosen")] * (has_choice and not self.is_world_only)
        if len(self.edges) <= MAX_LABELED_EDGE_COUNT:
            entries.append(
                LegendEntry(f"labels: {'action, ' * has_choice}probability, mean reward")
            )
        return [*super().get_legend_entries(points_per_unit), *entries]

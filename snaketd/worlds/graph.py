"""Breadth-first search on a directed graph, given as arrays of edge sources and targets."""

import numpy as np

from snaketd.array_types import BoolArray, IntArray


def compute_distances(
    start_mask: BoolArray, edge_sources: IntArray, edge_targets: IntArray
) -> IntArray:
    """Return the fewest edges from `start_mask` to each node, or -1 if it is unreachable."""
    order = np.argsort(edge_sources, kind="stable")
    edge_offsets = np.searchsorted(edge_sources[order], np.arange(len(start_mask) + 1)).tolist()
    neighbors = edge_targets[order].tolist()
    distance = np.where(start_mask, 0, -1).tolist()
    queue = np.flatnonzero(start_mask).tolist()
    for node in queue:
        for neighbor in neighbors[edge_offsets[node] : edge_offsets[node + 1]]:
            if distance[neighbor] < 0:
                distance[neighbor] = distance[node] + 1
                queue.append(neighbor)
    return np.array(distance)


def find_reachable(
    start_mask: BoolArray, edge_sources: IntArray, edge_targets: IntArray
) -> BoolArray:
    """Return the mask of the nodes reachable from `start_mask`, those nodes included."""
    return compute_distances(start_mask, edge_sources, edge_targets) >= 0


def find_ancestors(
    target_mask: BoolArray, edge_sources: IntArray, edge_targets: IntArray
) -> BoolArray:
    """Return the mask of the nodes that can reach `target_mask`, those nodes included."""
    return compute_distances(target_mask, edge_targets, edge_sources) >= 0

"""The animation of a player's token during one transition."""

import math
import time

from snaketd.rendering.terminal.world_map import WorldMap
from snaketd.rendering.terminal.world_renderer import Point, get_renderer
from snaketd.worlds.world import World, WorldTransition

ROLL_SECONDS, HOP_SECONDS, MAX_TOTAL_HOP_SECONDS, SLIDE_SECONDS = 0.4, 0.12, 0.9, 0.8
ANIMATION_FRAME_SECONDS = 0.04
ROLL_FRAME_SECONDS = 0.08  # how long a rolling die shows each face


class MoveAnimation:
    """A real-time animation of one transition, in up to three phases.

    The die rolls, the token hops from cell to cell, and then it slides along any ladder, snake or
    fall.
    """

    def __init__(
        self,
        world: World,
        move: WorldTransition,
        delay_seconds: float = 0.0,
        max_seconds: float | None = None,
    ) -> None:
        """Create an animation of `move` that starts `delay_seconds` from now.

        With `max_seconds`, the roll is skipped and the other phases are sped up to take at most
        that long.
        """
        self.move, self._renderer = move, get_renderer(world)
        self._path = self._renderer.get_token_path(move)
        self._die_roll = self._renderer.get_die_roll(move)
        self._roll_seconds = ROLL_SECONDS if self._die_roll and max_seconds is None else 0.0
        self._hop_seconds = (
            min(MAX_TOTAL_HOP_SECONDS, HOP_SECONDS * (len(self._path) - 1))
            if self._renderer.has_hop_animation
            else 0.0
        )
        self._slide_seconds = SLIDE_SECONDS if move.next_state != self._path[-1] else 0.0
        unscaled_seconds = self._roll_seconds + self._hop_seconds + self._slide_seconds
        self.duration_seconds = min(unscaled_seconds, max_seconds or unscaled_seconds)
        self._speed_factor = unscaled_seconds / self.duration_seconds if unscaled_seconds else 1.0
        self._start_time = time.monotonic() + delay_seconds

    @property
    def _elapsed_seconds(self) -> float:
        """The time since the start, scaled by the speed-up. Negative during the delay."""
        return (time.monotonic() - self._start_time) * self._speed_factor

    @property
    def is_done(self) -> bool:
        return self._elapsed_seconds >= self._roll_seconds + self._hop_seconds + self._slide_seconds

    @property
    def die_face(self) -> int | None:
        """The face to show: pseudo-random while rolling, then the result. None without a die."""
        if self._die_roll is None:
            return None
        final_face, side_count = self._die_roll
        frame_index = int(self._elapsed_seconds / ROLL_FRAME_SECONDS)
        return frame_index * 7 % 11 % side_count + 1 if self._is_rolling else final_face

    @property
    def remaining_roll_frames(self) -> int:
        """The number of frames until the die stops rolling."""
        if not self._is_rolling:
            return 0
        remaining_seconds = self._roll_seconds - max(0.0, self._elapsed_seconds)
        return math.ceil(remaining_seconds / ROLL_FRAME_SECONDS)

    @property
    def _is_rolling(self) -> bool:
        return self._elapsed_seconds < self._roll_seconds

    @property
    def _path_position(self) -> float:
        """The token's position as a fractional index into `_path`."""
        progress = (self._elapsed_seconds - self._roll_seconds) / (self._hop_seconds or 1e-9)
        return max(0.0, min(progress, 1.0)) * (len(self._path) - 1)

    @property
    def state(self) -> int:
        """The state that the token is on, or has most recently left."""
        if self.is_done:
            return self.move.next_state
        return self._path[int(self._path_position)]

    @property
    def focus_state(self) -> int:
        """The state to keep in view: `state`, or the destination after 65% of a slide."""
        is_past_midpoint = self._elapsed_slide_seconds > 0.65 * self._slide_seconds
        return self.move.next_state if self._slide_seconds and is_past_midpoint else self.state

    @property
    def _elapsed_slide_seconds(self) -> float:
        return self._elapsed_seconds - self._roll_seconds - self._hop_seconds

    def compute_token_position(self, world_map: WorldMap) -> Point:
        """Return the token's current position on `world_map`, which may be between cells."""
        elapsed_slide_seconds = self._elapsed_slide_seconds
        if self.is_done:
            return world_map.get_cell_center(self.move.next_state)
        if elapsed_slide_seconds <= 0 or not self._slide_seconds:
            hop_count, progress = divmod(self._path_position, 1)
            start_state, end_state = (
                self._path[min(int(hop_count) + offset, len(self._path) - 1)] for offset in (0, 1)
            )
            return self._renderer.interpolate_hop(world_map, start_state, end_state, progress)
        # The token pauses before sliding, so that the user sees where it landed.
        progress = max(0.0, 1.3 * elapsed_slide_seconds / self._slide_seconds - 0.3)
        return self._renderer.interpolate_slide(world_map, self.move, progress)

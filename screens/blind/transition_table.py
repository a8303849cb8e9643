"""The table of observed transitions, which is all the data that a tabular agent gets."""

from collections import Counter

from snaketd.formatting import format_count
from snaketd.games.race import Race
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.palette import ACCENT, BOLD, DIM, MUTED, TEXT
from snaketd.screens.blind.scoreboard import format_reward
from snaketd.screens.widgets.canvas_widget import CanvasWidget

MAX_OUTCOME_COUNT, MAX_NAME_WIDTH, MIN_ENTRY_WIDTH, MAX_ENTRY_WIDTH = 6, 22, 9, 24
TERMINAL_LABEL, SAME_STATE_LABEL = "end", "stay"
OUTCOME_COLORS = {TERMINAL_LABEL: ACCENT | BOLD, SAME_STATE_LABEL: MUTED}


def format_observed_outcomes(
    race: Race, state: int, key: int, max_outcome_count: int = MAX_OUTCOME_COUNT
) -> list[Span]:
    """Return spans for the mean reward and the next states observed for `key` in `state`.

    Up to `max_outcome_count` outcomes are listed, most frequent first. If the player has not tried
    `key` in `state`, the only span is "?".
    """
    if not (transition_counts := race.player.history.outcome_counts.get((state, key))):
        return [("?", MUTED)]
    outcome_counts: Counter[str] = Counter()
    for (_, next_state, terminated), occurrence_count in transition_counts.items():
        if terminated:
            outcome = TERMINAL_LABEL
        elif next_state == state:
            outcome = SAME_STATE_LABEL
        else:
            outcome = race.get_state_name(next_state)
        outcome_counts[outcome] += occurrence_count
    total_reward = sum(reward * count for (reward, _, _), count in transition_counts.items())
    spans = [(format_reward(total_reward / transition_counts.total()), MUTED)]
    shows_counts = len(outcome_counts) > 1 and max_outcome_count > 1
    for outcome, occurrence_count in outcome_counts.most_common(max_outcome_count):
        count_suffix = f"×{occurrence_count}" if shows_counts and occurrence_count > 1 else ""
        spans.append((outcome + count_suffix, OUTCOME_COLORS.get(outcome, TEXT)))
    return spans + [("…", MUTED)] * (len(outcome_counts) > max_outcome_count)


def format_action_list_outcomes(race: Race, state: int, key: int) -> list[Span]:
    """Return the observed outcomes of `key` in `state`, as spans for the list of actions.

    The first span is "mean reward → most frequent outcome", or "?" if `key` is untried.
    """
    reward_span, *outcome_spans = format_observed_outcomes(race, state, key)
    if not outcome_spans:
        return [reward_span]
    (first_outcome, foreground), *other_spans = outcome_spans
    return [(f"{reward_span[0]} → {first_outcome}", foreground), *other_spans]


class ObservedTransitionTable(CanvasWidget):
    """A table of the rewards and next states that the player has observed, by state and key.

    The rows are in order of first visit, so that their order reveals nothing about the map.
    """

    _race_and_key_names: tuple[Race, tuple[str, ...]] | None = None

    def set_race(self, race: Race, key_names: tuple[str, ...]) -> None:
        self._race_and_key_names = race, key_names
        self.redraw_canvas()

    def draw_canvas(self, canvas: Canvas) -> None:
        if not self._race_and_key_names:
            return
        race, key_names = self._race_and_key_names
        history, current_state = race.player.history, race.player.state
        acted_states = {state for state, _ in history.outcome_counts}
        states = [
            state
            for state in history.visit_counts
            if state in acted_states or state not in history.terminal_states
        ]
        canvas.draw_spans(
            0, 0, [("Your table", TEXT | BOLD), (f"  {format_count(len(states), 'state')}", MUTED)]
        )
        row_count = max(1, canvas.height - 2)
        current_index = states.index(current_state) if current_state in states else len(states) - 1
        first_index = max(0, min(current_index - row_count // 2, len(states) - row_count))
        visible_states = states[first_index : first_index + row_count]
        name_widths = [canvas.measure_text(race.get_state_name(state)) for state in visible_states]
        name_width = min(MAX_NAME_WIDTH, max(5, *name_widths)) + 3
        keys = sorted({key for _, key in history.outcome_counts} | set(race.available_keys))
        width = min(MAX_ENTRY_WIDTH, (canvas.width - name_width) // len(keys))
        if width >= MIN_ENTRY_WIDTH:
            for column_index, key in enumerate(keys):
                name = canvas.truncate_text(key_names[key], width - 1)
                canvas.draw_text(name_width + column_index * width, 1, name, ACCENT | BOLD)
        for y, state in enumerate(visible_states, 2):
            name = canvas.truncate_text(race.get_state_name(state), name_width - 3)
            row = canvas.get_region(name_width, y)
            canvas.draw_text(1, y, name, TEXT | BOLD)
            if state == current_state:
                canvas.get_region(0, y, name_width - 1, 1).highlight()
            if width >= MIN_ENTRY_WIDTH:
                for column_index, key in enumerate(keys):
                    spans = format_observed_outcomes(
                        race, state, key, 1 if width < MAX_ENTRY_WIDTH else 2
                    )
                    _draw_spans(row.get_region(column_index * width, 0, width - 1), spans)
            else:  # too many keys for a column each, so list only the keys that were tried
                tried_keys = [key for key in keys if (state, key) in history.outcome_counts]
                parts = (
                    [(f"{key_names[key]}:", ACCENT), *format_observed_outcomes(race, state, key, 1)]
                    for key in tried_keys
                )
                _draw_spans(row, [span for part in parts for span in part])


def _draw_spans(cell: Canvas, spans: list[Span]) -> None:
    """Draw `spans` separated by spaces, truncated to the width of `cell`."""
    x = 0
    for text, foreground in spans:
        if x < cell.width:
            visible_text = cell.truncate_text(text, cell.width - x)
            x = cell.draw_text(x, 0, visible_text, DIM if text == "?" else foreground) + 1

"""A text table of one state's actions, with their next states, probabilities and rewards."""

from collections.abc import Callable

from snaketd.formatting import format_compact, format_to_width
from snaketd.rendering.terminal.canvas import Canvas, Span
from snaketd.rendering.terminal.palette import BOLD, DIM, MUTED, TEXT
from snaketd.rendering.terminal.world_renderer import MAX_OUTCOME_COUNT
from snaketd.worlds.spec import WorldTransition
from snaketd.worlds.world import World

MAX_NAME_WIDTH = 16
# Consecutive actions with identical outcomes, and the spans of each outcome.
TransitionEntry = tuple[list[int], list[list[Span]]]


def format_percent(probability: float) -> str:
    """Format `probability` as a whole percentage, with "<1%" and ">99%" at the extremes."""
    if 0.995 <= probability < 1 - 1e-9:
        return ">99%"
    return "<1%" if probability < 0.005 else f"{probability:.0%}"


def truncate_middle(canvas: Canvas, name: str, width: int) -> str:
    """Return `name`, with its middle replaced by an ellipsis if it is over `width` columns.

    The end is kept because similar names often differ only there.
    """
    if canvas.measure_text(name) <= width:
        return name
    tail = name[-max(1, width // 3) :]
    while tail and canvas.measure_text(tail) > width // 3:
        tail = tail[1:]
    return canvas.truncate_text(name, width - canvas.measure_text(tail)) + tail


def _format_reward(reward: float) -> str:
    text = format_compact(abs(reward))
    text = text if len(text) <= 5 else format_to_width(abs(reward), 4)
    return f"-{text}" if reward < 0 else f"+{text}"


def find_terminal_states(world: World) -> set[int]:
    next_states = world.table.next_state[world.possible_outcome_mask & world.table.terminated]
    return set(next_states[~world.decision_state_mask[next_states]].tolist())


def _format_destination(world: World, move: WorldTransition) -> str:
    terminates_in_decision_state = move.terminated and world.decision_state_mask[move.next_state]
    return "end" if terminates_in_decision_state else world.state_names[move.next_state]


def format_outcome_rows(world: World, state: int, action: int) -> list[list[Span]]:
    """Return a row for each outcome of `action` in `state`, most probable first.

    A row has three (text, color) spans: the probability, the next state and the reward. More than
    three distinct rewards for one next state are summarized as a range and a mean.
    """
    rewards_by_destination: dict[str, dict[float, float]] = {}
    for move in world.get_transitions(state, action):
        probabilities = rewards_by_destination.setdefault(_format_destination(world, move), {})
        probability = float(world.table.probability[state, action, move.outcome_index])
        probabilities[move.reward] = probabilities.get(move.reward, 0) + probability
    rows = []
    for destination, probabilities in rewards_by_destination.items():
        if len(probabilities) > 3:
            total_probability = sum(probabilities.values())
            mean_reward = (
                sum(reward * probability for reward, probability in probabilities.items())
                / total_probability
            )
            low, high = _format_reward(min(probabilities)), _format_reward(max(probabilities))
            reward_text = f"{low}…{high}, mean {_format_reward(mean_reward)}"
            rows.append((total_probability, destination, reward_text))
        else:
            rows += [
                (probability, destination, _format_reward(reward) if reward else "")
                for reward, probability in probabilities.items()
            ]
    return [
        [
            (f"{format_percent(probability)} " if len(rows) > 1 else "", MUTED),
            (destination, TEXT),
            (f" {reward_text}" if reward_text else "", TEXT | BOLD),
        ]
        for probability, destination, reward_text in sorted(rows, key=lambda row: -row[0])
    ]


def format_outcomes(world: World, state: int, action: int) -> list[Span]:
    """Return a (text, color) pair per outcome of `action`, ending a long list with an ellipsis."""
    texts = [
        "".join(text for text, _ in spans) for spans in format_outcome_rows(world, state, action)
    ]
    texts = texts if len(texts) <= MAX_OUTCOME_COUNT else [*texts[:MAX_OUTCOME_COUNT], "…"]
    return [(text, TEXT) for text in texts]


def build_transition_entries(world: World, state: int, actions: list[int]) -> list[TransitionEntry]:
    """Return (actions, outcome rows) pairs for the transition table of `state`.

    Consecutive `actions` with identical outcome rows share one pair.
    """
    merged_entries: list[TransitionEntry] = []
    for action in actions:
        outcome_rows = format_outcome_rows(world, state, action)
        if merged_entries and merged_entries[-1][1] == outcome_rows:
            merged_entries[-1][0].append(action)
        else:
            merged_entries.append(([action], outcome_rows))
    return merged_entries


def draw_transition_table(
    canvas: Canvas,
    world: World,
    all_entries: list[TransitionEntry],
    get_action_color: Callable[[int], int],
) -> None:
    """Draw one row per entry, with its action names and their outcomes.

    A long entry wraps while there are spare rows, and is truncated otherwise. Entries that do not
    fit are summarized as "and N more".
    """
    visible_entries = (
        all_entries
        if len(all_entries) <= canvas.height
        else all_entries[: max(1, canvas.height - 1)]
    )
    names = [
        canvas.truncate_text(format_action_names(world, actions), MAX_NAME_WIDTH)
        for actions, _ in visible_entries
    ]
    indent = max(map(canvas.measure_text, names), default=0) + 3
    y, spare_row_count = 0, canvas.height - len(all_entries)
    for name, (actions, outcome_rows) in zip(names, visible_entries, strict=True):
        canvas.draw_text(0, y, name, get_action_color(actions[0]) | BOLD)
        x = canvas.draw_text(indent - 2, y, "▸ ", get_action_color(actions[0]))
        for index, outcome_row in enumerate(outcome_rows):
            probability_span, (destination, foreground), reward_span = outcome_row
            destination = truncate_middle(canvas, destination, MAX_NAME_WIDTH)
            spans = [probability_span, (destination, foreground), reward_span]
            width = sum(canvas.measure_text(text) for text, _ in spans)
            if index and x + width > canvas.width - 2 * (index < len(outcome_rows) - 1):
                if spare_row_count <= 0:
                    canvas.draw_text(x - 1, y, "…", MUTED)
                    break
                x, y, spare_row_count = indent, y + 1, spare_row_count - 1
            x = canvas.draw_spans(x, y, spans) + 2
        y += 1
    hidden_entries = all_entries[len(visible_entries) :]
    if hidden_action_count := sum(len(actions) for actions, _ in hidden_entries):
        canvas.draw_text(0, y, f"and {hidden_action_count} more", DIM)


def format_action_names(world: World, actions: list[int]) -> str:
    names = [world.action_names[action] for action in actions]
    return ", ".join(names) if len(names) < 3 else f"{names[0]} … {names[-1]}"

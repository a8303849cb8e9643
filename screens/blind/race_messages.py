"""Text for a race in progress, built only from what the player has observed."""

from collections.abc import Sequence

from snaketd.formatting import format_count
from snaketd.games.observations import Observation
from snaketd.games.race import Race
from snaketd.games.race_config import NAMES_LEVEL
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import (
    ACCENT,
    BOLD,
    DIM,
    ERROR,
    MUTED,
    OPPONENT,
    SUCCESS,
    TEXT,
)
from snaketd.screens.blind.scoreboard import format_reward, format_score

MAX_LOG_LINE_COUNT = 30


def format_intro_line(race: Race) -> Line:
    opponent_name = race.config.method_title
    return [(f"Find the rewards, and outscore {opponent_name}. It is as blind as you.", MUTED)]


def format_status_line(race: Race, observations: list[Observation], is_event_shown: bool) -> Line:
    """Format the last reward in `observations`, or a prompt to move if there is none.

    The headline of the move's event, such as a ladder, is appended unless `is_event_shown` says
    that another widget shows it.
    """
    if not observations:
        return [(f"Episode {len(race.player.episodes)}. Your move.", TEXT | BOLD)]
    reward, event = observations[-1].reward, observations[-1].event
    foreground = SUCCESS if reward > 0 else ERROR if reward < 0 else MUTED
    reward_span = (f"Reward {format_reward(reward)}  ", foreground | BOLD)
    return [reward_span] if is_event_shown else [reward_span, (event.headline, ACCENT | BOLD)]


def format_location_line(race: Race) -> Line:
    """Format the name of the player's current state and its visit count."""
    visit_count = race.player.history.visit_counts[race.player.state]
    visit_text = "never been here" if visit_count == 1 else f"visit {visit_count}"
    name = race.get_state_name(race.player.state)
    prefix = "You are in " if race.config.level == NAMES_LEVEL else "You are at "
    return [
        (prefix, TEXT),
        (name, ACCENT | BOLD),
        (f"  {visit_text}", SUCCESS if visit_count == 1 else MUTED),
    ]


def format_episode_result_lines(race: Race) -> list[Line]:
    """Format how the last episode ended, who won it, and what the space key does next."""
    episode = race.player.episode
    player_score, agent_score = race.player.scores[-1], race.opponent.scores[-1]
    end_text = "Out of moves." if episode.is_truncated else episode.observations[-1].event.headline
    move_count_text = format_count(len(episode.observations), "move")
    is_loss = player_score < agent_score
    result_text = "You win it" if player_score > agent_score else "It wins" if is_loss else "A tie"
    low_score, high_score = sorted((player_score, agent_score))
    score_text = f"{format_score(high_score)} to {format_score(low_score)}"
    next_action_text = (
        "lifts the fog" if race.is_finished else f"starts episode {len(race.player.episodes) + 1}"
    )
    return [
        [(f"{end_text or 'Episode over.'} {move_count_text}.", ACCENT | BOLD)],
        [(f"{result_text}, {score_text}.", (OPPONENT if is_loss else SUCCESS) | BOLD)],
        "",
        [("space ", ACCENT | BOLD), (next_action_text, TEXT)],
    ]


def format_move_log_lines(
    race: Race, observations: list[Observation], key_names: Sequence[str]
) -> list[Line]:
    """Format the most recent `observations`, one per line, newest first."""
    lines: list[Line] = []
    for move_number, observation in list(enumerate(observations, 1))[::-1][:MAX_LOG_LINE_COUNT]:
        path_text = f"{race.get_state_name(observation.state)} → "
        # A snake or a ladder moved the token on from where it landed.
        if observation.path and observation.landing_state != observation.next_state:
            path_text += f"{race.get_state_name(observation.landing_state)} → "
        path_text += (
            "end" if observation.terminated else race.get_state_name(observation.next_state)
        )
        name = "key " * (race.config.level == NAMES_LEVEL) + key_names[observation.key]
        move_span = (f"{name}: {path_text}", ACCENT if observation.event.name else TEXT)
        reward_span = (f"{format_reward(observation.reward):>3} ", MUTED)
        lines.append([(f"{move_number:>2} ", DIM), reward_span, move_span])
    return lines

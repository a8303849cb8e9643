"""Blackjack with an infinite deck (Sutton and Barto, example 5.1).

A natural (21 from the first two cards) is treated like any other 21.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any, NamedTuple, Self

import numpy as np

from snaketd import validation
from snaketd.array_types import BoolArray, FloatArray, IntArray
from snaketd.errors import InputError, quote_value
from snaketd.worlds.spec import (
    Outcome,
    OutcomeTable,
    TransitionEvent,
    WorldSpec,
    WorldTransition,
    build_outcome_table,
)

HIT, STICK = 0, 1
ACE = 1
CARD_PROBABILITIES = {card: (4 if card == 10 else 1) / 13 for card in range(ACE, 11)}
MIN_PLAYER_TOTAL, DEALER_STICK_THRESHOLD, MAX_TOTAL = 12, 17, 21
DEALER_TOTALS = range(DEALER_STICK_THRESHOLD, DEALER_STICK_THRESHOLD + 10)


class Hand(NamedTuple):
    """A state: the player's total, the dealer's visible card, and whether an ace counts as 11."""

    total: int
    dealer_card: int  # an ace is 1
    usable_ace: bool


HANDS = tuple(
    Hand(total, dealer, usable_ace)
    for usable_ace, total, dealer in product(
        (False, True), range(MIN_PLAYER_TOTAL, MAX_TOTAL + 1), CARD_PROBABILITIES
    )
)
STATE_BY_HAND = {hand: state for state, hand in enumerate(HANDS)}


def format_card(card: int) -> str:
    return "A" if card == ACE else str(card)


def add_card(total: int, usable_ace: bool, card: int) -> tuple[int, bool]:
    """Return a hand's `total` and `usable_ace` after it draws `card`.

    One ace counts as 11 unless that would bust the hand.
    """
    hard_total = total - 10 * usable_ace + card
    usable_ace = (usable_ace or card == ACE) and hard_total + 10 <= MAX_TOTAL
    return hard_total + 10 * usable_ace, usable_ace


@cache
def compute_total_distribution(
    min_total: int, total: int, usable_ace: bool
) -> Mapping[tuple[int, bool], float]:
    """Return the distribution of (total, usable_ace) after drawing to at least `min_total`."""
    if total >= min_total:
        return {(total, usable_ace): 1.0}
    probabilities: dict[tuple[int, bool], float] = defaultdict(float)
    for card, card_probability in CARD_PROBABILITIES.items():
        distribution = compute_total_distribution(min_total, *add_card(total, usable_ace, card))
        for final_hand, probability in distribution.items():
            probabilities[final_hand] += card_probability * probability
    return dict(probabilities)


@dataclass(frozen=True)
class BlackjackSpec(WorldSpec):
    """Blackjack, whose states are the indices of `HANDS`.

    The outcomes of a hit are the ten cards, and those of sticking are the dealer's ten totals. A
    terminating transition stays in its source state.
    """

    world_type = "blackjack"
    key_comments = validation.COMMON_COMMENTS
    randomness_source = "the cards"

    @classmethod
    def from_dict(cls, config: Mapping[str, Any]) -> Self:
        validation.validate_keys(config, validation.COMMON_KEYS)
        return cls()

    def to_dict(self) -> dict[str, Any]:
        return {"kind": self.world_type}

    def get_hand(self, state: int) -> Hand:
        return HANDS[state]

    def get_drawn_card(self, transition: WorldTransition) -> int:
        """Return the card drawn by a hit."""
        return ACE + transition.outcome_index

    def get_dealer_total(self, transition: WorldTransition) -> int:
        """Return the dealer's final total after the player sticks. Above 21 is a bust."""
        return DEALER_TOTALS[transition.outcome_index]

    def build_table(self) -> OutcomeTable:
        outcomes_by_state = [
            {HIT: _build_hit_outcomes(hand), STICK: _build_stick_outcomes(hand)} for hand in HANDS
        ]
        return build_outcome_table(outcomes_by_state, len(self.action_names))

    def compute_start_probability(self) -> FloatArray:
        total_distribution = compute_total_distribution(MIN_PLAYER_TOTAL, 0, False)
        return np.array(
            [
                total_distribution.get((total, usable_ace), 0) * CARD_PROBABILITIES[card]
                for total, card, usable_ace in HANDS
            ]
        )

    @property
    def action_names(self) -> tuple[str, ...]:
        return "hit", "stick"

    def format_state(self, state: int) -> str:
        total, dealer_card, usable_ace = HANDS[state]
        return f"{'soft ' if usable_ace else ''}{total} v {format_card(dealer_card)}"

    def parse_state(self, text: str) -> int:
        state_by_label = {self.format_state(state): state for state in range(len(HANDS))}
        try:
            return validation.parse_name(
                "state", text.lower().removeprefix("hard "), state_by_label
            )
        except InputError:
            examples = "'16 v 10' or, with a usable ace, 'soft 13 v A'"
            raise InputError(
                f"state must be a hand such as {examples}, not {quote_value(text)}"
            ) from None

    def get_event(self, transition: WorldTransition, landing_state: int) -> TransitionEvent:
        if transition.action == HIT:
            card = format_card(self.get_drawn_card(transition))
            if transition.terminated:
                return TransitionEvent("bust", f"You draw {card}: bust!", f"draws {card}, bust")
            return TransitionEvent("card", f"You draw {card}.", f"draws {card}")
        total = self.get_dealer_total(transition)
        dealer_text = f"dealer busts on {total}" if total > MAX_TOTAL else f"dealer has {total}"
        name, result_text = {
            1: ("win", "you win!"),
            0: ("draw", "a draw."),
            -1: ("loss", "you lose."),
        }[int(transition.reward)]
        return TransitionEvent(name, f"The {dealer_text}: {result_text}", dealer_text)

    def format_landing(self, transition: WorldTransition, landing_state: int) -> str:
        if not transition.terminated:
            return self.format_state(landing_state)
        if transition.action == HIT:
            return "bust"
        return f"a {self.get_event(transition, landing_state).name}"

    def compute_hazard_mask(self, table: OutcomeTable) -> BoolArray:
        bust_mask = table.terminated.copy()
        bust_mask[:, STICK] = False
        return bust_mask

    def build_tilings(self) -> list[IntArray]:
        """Return four offset tilings for tile coding, each as a tile index per state.

        A tile covers two player totals by two dealer cards.
        """
        total, dealer_card, usable_ace = np.array(HANDS).T
        return [
            (usable_ace * MAX_TOTAL + (total + row_offset) // 2) * len(CARD_PROBABILITIES)
            + (dealer_card + column_offset) // 2
            for row_offset, column_offset in product(range(2), repeat=2)
        ]


def _build_hit_outcomes(hand: Hand) -> list[Outcome]:
    outcomes = []
    for card, probability in CARD_PROBABILITIES.items():
        total, usable_ace = add_card(hand.total, hand.usable_ace, card)
        if total > MAX_TOTAL:
            outcomes.append((probability, STATE_BY_HAND[hand], -1.0, True))
        else:
            next_state = STATE_BY_HAND[Hand(total, hand.dealer_card, usable_ace)]
            outcomes.append((probability, next_state, 0.0, False))
    return outcomes


def _build_stick_outcomes(hand: Hand) -> list[Outcome]:
    dealer_distribution = compute_total_distribution(
        DEALER_STICK_THRESHOLD, *add_card(0, False, hand.dealer_card)
    )
    outcomes = []
    for total in DEALER_TOTALS:
        probability = dealer_distribution.get((total, False), 0)
        probability += dealer_distribution.get((total, True), 0)
        reward = 1 if total > MAX_TOTAL else (hand.total > total) - (hand.total < total)
        outcomes.append((probability, STATE_BY_HAND[hand], float(reward), True))
    return outcomes

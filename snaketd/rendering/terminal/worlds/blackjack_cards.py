"""Drawing of playing cards, and generation of hands that match a blackjack state.

A state records only totals, so the initial cards, the suits and the dealer's later cards are
generated to match. The same game always shows the same cards.
"""

from collections.abc import Sequence
from functools import cache
from random import Random

from snaketd.rendering.terminal import palette
from snaketd.rendering.terminal.canvas import Canvas
from snaketd.rendering.terminal.palette import ACCENT, BLACK, BOLD, TEXT
from snaketd.worlds.blackjack import (
    ACE,
    CARD_PROBABILITIES,
    DEALER_STICK_THRESHOLD,
    MAX_TOTAL,
    Hand,
    add_card,
    format_card,
)

CARD_WIDTH, CARD_HEIGHT = 7, 5
FACE_DOWN = 0
SUITS, CARD_FACE_COLOR, CARD_BACK_COLOR, RED_SUIT_COLOR = "♠♥♣♦", 230, 25, 160


def generate_player_cards(hand: Hand) -> list[int]:
    """Return card values that add up to `hand`, the same on every call."""
    if hand.usable_ace:
        return [ACE, hand.total - 11]
    if hand.total == MAX_TOTAL:
        return [7, 4, 10]
    first_card = Random(str(hand)).randint(hand.total - 10, 10)
    return [first_card, hand.total - first_card]


@cache
def generate_dealer_cards(upcard: int, final_total: int) -> list[int]:
    """Return a shortest dealer hand that starts with `upcard` and ends at `final_total`."""
    hands = {add_card(0, False, upcard): [upcard]}
    while not (
        matching_hands := [cards for (total, _), cards in hands.items() if total == final_total]
    ):
        hands = {
            add_card(total, usable_ace, card): [*cards, card]
            for (total, usable_ace), cards in hands.items()
            if total < DEALER_STICK_THRESHOLD
            for card in CARD_PROBABILITIES
        }
    return matching_hands[0]


def draw_cards(
    canvas: Canvas, cards: Sequence[int], seed: str, highlight_last: bool = False
) -> None:
    """Draw `cards` in a row, overlapping if necessary. `seed` picks suits and face cards."""
    card_spacing = max(
        3, min(CARD_WIDTH + 1, (canvas.width - CARD_WIDTH) // max(1, len(cards) - 1))
    )
    for index, card in enumerate(cards):
        rng = Random(f"{seed} {index}")
        suit, ten_rank = rng.choice(SUITS), rng.choice(("10", "J", "Q", "K"))
        rank = "" if card == FACE_DOWN else ten_rank if card == 10 else format_card(card)
        area = canvas.get_region(index * card_spacing, 0, CARD_WIDTH, CARD_HEIGHT)
        _draw_card(area, rank, suit, is_new=highlight_last and index == len(cards) - 1)


def _draw_card(area: Canvas, rank: str, suit: str, is_new: bool) -> None:
    """Draw one card, face down if `rank` is empty."""
    has_color, inner_width = area.display.has_color, CARD_WIDTH - 2
    background = CARD_BACK_COLOR if not rank else ACCENT if is_new else CARD_FACE_COLOR
    foreground = (RED_SUIT_COLOR if suit in "♥♦" else BLACK) | BOLD if has_color else TEXT | BOLD
    border_color = palette.BLUE if not rank else 137 if has_color else TEXT
    corners, horizontal_border, vertical_border = (
        ("╔╗╚╝", "═", "║") if is_new else ("╭╮╰╯", "─", "│")
    )
    row_text = vertical_border + (" " if rank else "░") * inner_width + vertical_border
    for y in range(area.height):
        area.draw_text(0, y, row_text, border_color, background)
    area.draw_text(0, 0, corners[0] + horizontal_border * inner_width + corners[1], border_color)
    area.draw_text(
        0, area.height - 1, corners[2] + horizontal_border * inner_width + corners[3], border_color
    )
    if rank and area.height < CARD_HEIGHT:
        area.draw_text(1, area.height // 2, rank + suit, foreground)
    elif rank:
        area.draw_text(1, 1, rank, foreground)
        area.draw_text(CARD_WIDTH // 2, 2, suit, foreground)
        area.draw_text(CARD_WIDTH - 1 - len(rank), 3, rank, foreground)

"""Parsing and grading of a typed numeric answer."""

import re
import unicodedata
from dataclasses import dataclass
from typing import NamedTuple

from snaketd.course.drills.common_mistakes import CommonMistake
from snaketd.errors import InputError, quote_value

MAX_ANSWER_LENGTH = 40
FLOAT_TOLERANCE = 1e-9
_CHARACTER_REPLACEMENTS = str.maketrans(
    dict.fromkeys("−–—‐", "-") | dict.fromkeys(",。٫", ".") | {"⁄": "/"}
)
_DECIMAL_REGEX = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,2})?"
_NUMBER_PATTERN = re.compile(rf"({_DECIMAL_REGEX})(?: ?/ ?({_DECIMAL_REGEX}))?")
_MIXED_FRACTION_PATTERN = re.compile(r"([-+]?)(\d+) (\d+/\d+)")


def parse_answer(text: str) -> float:
    """Parse a number such as 2.5, 2,5, 5/2, 2 1/2 or 2½, with a hyphen, dash or minus sign.

    A comma is always a decimal separator. Raises InputError if `text` is not a number.
    """
    spaced_text = re.sub("(?<=\\d)(?=[¼-¾⅐-⅞])", " ", text)
    folded_text = unicodedata.normalize("NFKC", spaced_text).translate(_CHARACTER_REPLACEMENTS)
    normalized_text = re.sub(r"^([-+]) ", r"\1", " ".join(folded_text.lower().split()))
    if len(normalized_text) <= MAX_ANSWER_LENGTH:
        if mixed_match := _MIXED_FRACTION_PATTERN.fullmatch(normalized_text):
            sign, integer_part, fraction = mixed_match.groups()
            return float(f"{sign}1") * (int(integer_part) + parse_answer(fraction))
        if match := _NUMBER_PATTERN.fullmatch(normalized_text):
            if not (divisor := float(match[2] or 1)):
                raise InputError(f"the denominator of {quote_value(text, 20)} must not be 0")
            return float(match[1]) / divisor
    raise InputError(f"type a number such as -2.5, 2,5 or 5/2, not {quote_value(text, 20)}")


class AnswerResult(NamedTuple):
    """The result of grading one answer."""

    is_correct: bool
    value: float  # the parsed answer
    mistake: CommonMistake | None = None  # the common mistake that produces `value`, if any


@dataclass(frozen=True)
class ExpectedAnswer:
    """One quantity that a question asks for, with the values that common mistakes produce."""

    name: str
    value: float
    # Only the mistakes that change the answer, most likely first.
    mistake_values: dict[CommonMistake, float]
    tolerance: float

    def grade_answer(self, text: str) -> AnswerResult:
        """Parse and grade the typed answer `text`, and identify the mistake behind it, if any.

        The answer is correct if it is within `tolerance` of `value`, unless an entry of
        `mistake_values` is at least as close. Raises InputError if `text` is not a number.
        """
        answer = parse_answer(text)
        mistake_distances = {
            mistake: round(abs(answer - value), 9) for mistake, value in self.mistake_values.items()
        }
        distance = round(abs(answer - self.value), 9)
        max_distance = self.tolerance + FLOAT_TOLERANCE
        nearest_mistake = min(mistake_distances, key=mistake_distances.__getitem__, default=None)
        if nearest_mistake and mistake_distances[nearest_mistake] <= min(distance, max_distance):
            return AnswerResult(False, answer, nearest_mistake)
        return AnswerResult(distance <= max_distance, answer)

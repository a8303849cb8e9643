"""What the checks of a class and of a function share: marking parts, and the verdict on them."""

import numpy as np

from snaketd.algorithms.common.method import Method
from snaketd.algorithms.config.options import Options
from snaketd.autograder.checks import scopes
from snaketd.autograder.checks.binomial_tests import too_few
from snaketd.autograder.checks.evidence import Evidence
from snaketd.autograder.checks.update_check import Finding, Judgement
from snaketd.autograder.checks.verdict import OnPart, Part, Verdict

EXPLORING = 0.2  # learning has what acting leaves
NEARLY = 0.8  # the most of a part that code with a fault in it can earn
ONE_SLIP = 0.4  # the least share for one known mistake, however many updates it spoils
# On a table of zeros, other mistakes do just what these do: a lost reward, a flipped end flag.
LOOK_ALIKES = ("no-update", "no-bootstrap")


class Exam:
    def __init__(self, method: Method, options: Options, on_part: OnPart) -> None:
        self.method, self.options, self.on_part = method, options, on_part
        self.parts: list[Part] = []
        self.findings: list[Finding] = []

    def add(
        self, name: str, weight: float, finding: Finding, praise: str, share: float = 0
    ) -> None:
        if finding.instead:
            whole = f"As it stands this is {finding.instead}, so its updates earn nothing."
            finding.advice = f"{finding.advice} {whole}" if finding.advice else whole
            finding.mistake = finding.mistake or "another-method"
        message = finding.complaint or praise
        if finding.advice and any(each.complaint for each in self.findings):
            message += f" {finding.advice}"  # the verdict's own advice is for the first fault
        if finding.difference and finding.mistake not in (None, *LOOK_ALIKES):
            share = max(share, ONE_SLIP)
        share *= not finding.instead
        score = round(NEARLY * share, 4) if finding.complaint else 1.0
        self.findings.append(finding)
        self.parts.append(Part(name, score, round(weight, 4), message))
        self.on_part(self.parts[-1])

    def mark_updates(self, evidence: Evidence, judgement: Judgement, weight: float) -> None:
        double = scopes.DOUBLE.covers(self.method)
        marks = [right for right in judgement.rounds if right is not None]
        share = sum(marks) / max(1, len(marks))
        praise = f"Each of the {len(evidence.moments)} is as the method says."
        self.add("updates", weight * (0.7 if double else 1), judgement.finding, praise, share)
        if double:
            self.add(
                "two tables",
                weight * 0.3,
                _taking_turns(evidence),
                "Each learns about half the time.",
            )

    def finished(self, judgement: Judgement, understood: list[str]) -> Verdict:
        first = next((each for each in self.findings if each.complaint), Finding())
        return Verdict.of(
            self.method.name,
            self.parts,
            f"All {judgement.updates} updates agree with {self.method.title}.",
            understood=list(understood),
            settings=judgement.settings,
            updates=judgement.updates,
            difference=first.difference,
            calculation=first.calculation,
            mistake=first.mistake,
            advice=first.advice,
        )


def _taking_turns(evidence: Evidence) -> Finding:
    """Whether a fair coin could have chosen which of Double Q's tables learns."""
    changed = np.diff(np.nan_to_num(evidence.values).clip(-1e300, 1e300), axis=0) != 0
    first, second = (half.any(axis=(1, 2)) for half in np.split(changed, 2, axis=2))
    counts, rounds = [int(first.sum()), int(second.sum())], len(evidence.rounds)
    # A step that moved neither may have drawn either, so it counts for both.
    idle = int((~first & ~second).sum())
    if idle == rounds or ((first == second).all() and rounds == len(evidence.moments)):
        return Finding("No step was learnt by one table alone.")
    if not too_few(min(counts) + idle, rounds, 1 / 2) and (
        min(counts) or not too_few(0, max(counts), 1 / 2)
    ):
        return Finding()
    complaint = f"The first table learnt {counts[0]} times, and the second {counts[1]}."
    if min(counts):
        return Finding(complaint, "unfair-coin", "Each table should be drawn half the time.")
    return Finding(
        complaint, "one-table-learns", "Only one table ever learns. Draw which at each step."
    )

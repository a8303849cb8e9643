"""Questions about the next update of a run on the Watch screen.

Creating a question advances the run by ordinary training steps, so its results do not change.
"""

from collections.abc import Sequence

from snaketd.course.drills.questions import Question, create_snapshot_question, supports_questions
from snaketd.errors import InputError
from snaketd.formatting import format_count
from snaketd.training.inspection.snapshot import Steppable
from snaketd.training.inspection.stepper import Stepper

MAX_STEPS_UNTIL_UPDATE = 2000


def require_question_support(stepper: Steppable) -> Stepper:
    """Return `stepper`, or raise InputError if its method's update cannot be computed by hand."""
    if isinstance(stepper, Stepper) and supports_questions(stepper.settings):
        return stepper
    title = stepper.settings.method.title
    raise InputError(f"{title} has no update to do by hand here; try SARSA, TD(0) or Monte Carlo")


def advance_to_next_question(steppers: Sequence[Steppable]) -> Question:
    """Advance all `steppers` until the first one makes an update; return a question on it.

    Raises InputError if the first stepper's method is unsupported, its run has stopped, or it makes
    no suitable update in `MAX_STEPS_UNTIL_UPDATE` steps.
    """
    first_stepper = require_question_support(steppers[0])
    for _ in range(MAX_STEPS_UNTIL_UPDATE):
        previous_step_count = first_stepper.trainer.step_count
        for stepper in steppers:
            stepper.advance(1)
        if first_stepper.trainer.step_count == previous_step_count:
            raise InputError("this run has stopped, so it has no next update")
        has_update = first_stepper.explanation and first_stepper.explanation.rows
        if has_update and (question := create_snapshot_question(first_stepper.create_snapshot())):
            return question
    raise InputError(
        f"no update in {format_count(MAX_STEPS_UNTIL_UPDATE, 'step')}; ask again to continue"
    )

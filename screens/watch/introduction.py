"""The description of the method below the Watch screen's panels, which opens on the first visit."""

from collections.abc import Sequence

from snaketd.algorithms.common.method import PLANNER
from snaketd.files import get_data_directory
from snaketd.rendering.terminal.canvas import Line
from snaketd.rendering.terminal.palette import ACCENT, BOLD, MUTED, TEXT
from snaketd.screens.widgets.text_views import TextView
from snaketd.training.inspection.descriptions import describe_method
from snaketd.training.inspection.snapshot import Steppable

INTRODUCTION_SPEED = 1  # steps per second


def record_first_visit(screen_name: str) -> bool:
    """Record a visit to `screen_name`, and return whether it is the first.

    If the marker file cannot be written, every visit counts as the first.
    """
    marker_path = get_data_directory("visited") / screen_name
    try:
        if marker_path.exists():
            return False
        marker_path.parent.mkdir(parents=True, exist_ok=True)
        marker_path.touch()
    except OSError:
        pass
    return True


def record_first_single_agent_visit(agents: Sequence[Steppable]) -> bool:
    """Record a visit to the Watch screen with one agent, and return whether it is the first.

    The introduction describes one learning agent, so for two agents or a planner, record nothing
    and return False.
    """
    is_single_agent = len(agents) == 1 and agents[0].settings.method.category != PLANNER
    return is_single_agent and record_first_visit("watch")


class IntroductionView(TextView):
    """A paged, plain-language description of the current method and its settings."""

    page_index: int | None = None  # None while the view is hidden

    def update_page(self, agent: Steppable) -> None:
        """Show page `page_index` of the description of `agent`, or hide the view if that is None.

        An index past the last page is reset to None.
        """
        if self.page_index is not None:
            pages = describe_method(agent.world, agent.settings)
            if self.page_index < len(pages):
                key_hints = _format_key_hints(self.page_index + 1, len(pages))
                self.set_lines([[(pages[self.page_index], TEXT)], key_hints])
            else:
                self.page_index = None
        self.display = self.page_index is not None


def _format_key_hints(page_number: int, page_count: int) -> Line:
    key_descriptions = {
        "enter": "read on" if page_number < page_count else "close",
        "i": "hide or show",
        "+": "faster",
    }
    line = [(f"{page_number}/{page_count}", MUTED)]
    for key, description in key_descriptions.items():
        line += [(f"   {key} ", ACCENT | BOLD), (description, MUTED)]
    return line

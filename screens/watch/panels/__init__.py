"""The Watch screen's panels: widgets that display a `PanelState`, and that any screen may embed."""

from snaketd.screens.watch.panels.base_panel import Panel, PanelState
from snaketd.screens.watch.panels.board_panel import BoardPanel
from snaketd.screens.watch.panels.curve_panel import CurvePanel
from snaketd.screens.watch.panels.error_panels import EstimationErrorPanel, TDErrorPanel
from snaketd.screens.watch.panels.policy_panel import PolicyPanel
from snaketd.screens.watch.panels.update_panel import UpdatePanel
from snaketd.screens.watch.panels.values_panel import ValuesPanel

__all__ = ["PANELS", "Panel", "PanelState"]

PANELS: tuple[type[Panel], ...] = (
    BoardPanel,
    ValuesPanel,
    TDErrorPanel,
    PolicyPanel,
    CurvePanel,
    EstimationErrorPanel,
    UpdatePanel,
)

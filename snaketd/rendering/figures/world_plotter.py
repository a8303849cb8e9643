"""The base class and registry of the plotters that draw worlds on slides.

A subclass in `worlds/` sets `renderer_class` to a terminal renderer, and draws every world that
uses that renderer or a subclass of it. A new world type therefore needs no plotter of its own.
"""

from abc import ABC, abstractmethod
from functools import lru_cache
from typing import ClassVar, NamedTuple

from snaketd.module_discovery import import_submodules
from snaketd.rendering.figures.colors import ColorScale
from snaketd.rendering.figures.painter import AxesPainter
from snaketd.rendering.figures.slide import MapData
from snaketd.rendering.terminal.world_renderer import get_renderer
from snaketd.worlds.world import World

_PLOTTERS_BY_RENDERER: dict[type, type[WorldPlotter]] = {}


class Marker(NamedTuple):
    """A disc that marks a position in the current state, such as the agent's, in map units."""

    x: float
    y: float
    radius: float
    color: str


class LegendEntry(NamedTuple):
    """A label in a slide's legend, with an optional color swatch."""

    label: str
    fill_color: str = ""  # "" for no swatch
    edge_color: str = "none"


class WorldPlotter(ABC):
    """The base class that draws one world with matplotlib, in map units of about one cell.

    If `is_world_only`, the map has neither values nor a policy, which may change its layout.
    """

    renderer_class: ClassVar[type]  # a subclass of WorldRenderer
    uses_color_scale: ClassVar[bool] = True  # whether the slide needs a color bar

    def __init_subclass__(cls) -> None:
        if "renderer_class" in vars(cls):
            _PLOTTERS_BY_RENDERER[cls.renderer_class] = cls

    def __init__(self, world: World, is_world_only: bool) -> None:

        self.world, self.is_world_only = world, is_world_only
        self.renderer, self.spec = get_renderer(world), world.spec

    @property
    @abstractmethod
    def size(self) -> tuple[float, float]:
        """The map's width and height, in map units."""

    @abstractmethod
    def draw(self, painter: AxesPainter, map_data: MapData, color_scale: ColorScale) -> None:
        """Draw `map_data` in the rectangle from (0, 0) to `size`."""

    @abstractmethod
    def get_state_markers(self, state: int) -> list[Marker]:
        """Return the discs that show `state` on a map without values or a policy."""

    def get_legend_entries(self, points_per_unit: float) -> list[LegendEntry]:
        """Return the legend entries that the map needs at the scale `points_per_unit`."""
        return []


@lru_cache(maxsize=16)
def get_plotter(world: World, is_world_only: bool) -> WorldPlotter:
    """Return a cached plotter for `world`.

    Its class is the one registered for the world's terminal renderer class, or else for that
    class's nearest base class.
    """
    import_submodules("snaketd.rendering.figures.worlds")
    renderer_class = next(
        base_class
        for base_class in type(get_renderer(world)).__mro__
        if base_class in _PLOTTERS_BY_RENDERER
    )
    return _PLOTTERS_BY_RENDERER[renderer_class](world, is_world_only)

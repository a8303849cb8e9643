"""Tests of `AxesPainter`."""

import numpy as np

from snaketd.rendering.figures.painter import AxesPainter, create_full_figure_axes, get_pixels


def test_cell_image_positions_cells_and_leaves_gaps_transparent():
    axes = create_full_figure_axes((4, 3), 10)
    axes.set(xlim=(0, 40), ylim=(30, 0))
    axes.set_axis_off()
    fill_colors = np.array([(1, 0, 0, 1), (0, 0, 1, 1)])
    AxesPainter(axes, (10, 0), 10).draw_cell_image(np.array([(0, 0), (2, 1)]), fill_colors)
    axes.figure.canvas.draw()
    expected = np.full((3, 4, 3), 255)
    expected[0, 1], expected[1, 3] = (255, 0, 0), (0, 0, 255)
    assert get_pixels(axes)[5::10, 5::10].tolist() == expected.tolist()

"""One plotter for each world type. `get_plotter` imports every module in this package."""

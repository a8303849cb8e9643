"""Multi-run experiments: comparisons, sweeps, target distributions and textbook figures."""

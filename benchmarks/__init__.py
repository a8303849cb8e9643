"""Performance benchmarks. docs/performance.md has their results."""

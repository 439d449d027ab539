"""The harness of the speed benchmarks. docs/performance.md describes the method."""

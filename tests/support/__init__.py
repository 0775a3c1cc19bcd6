"""The rigs and generated footage that the tests and the benchmarks share."""

"""Benchmarks. Each module or package here that exposes a `Benchmark` adds one."""

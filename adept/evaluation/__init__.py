"""Runs benchmarks on a model beside its base, and judges the result."""

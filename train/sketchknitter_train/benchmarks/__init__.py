"""Benchmarks of latency and memory use."""

"""Measurements. Run each as `uv run python -m benchmarks.<name>`."""

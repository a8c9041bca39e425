"""Speed, as ratios to baselines measured in the same run: `python -m benchmarks [NAME]...`."""

"""Side-by-side timings and accuracy figures. `python -m benchmarks [NAME...]` runs them."""

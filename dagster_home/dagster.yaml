telemetry:
  enabled: false

nux:
  enabled: false

# The warehouse has one writer, so runs started from the UI wait for each other.
concurrency:
  runs:
    max_concurrent_runs: 1

# Fails a run whose process died, which frees the queue.
run_monitoring:
  enabled: true

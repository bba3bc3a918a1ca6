telemetry:
  enabled: false

nux:
  enabled: false

# Fails a run whose process died.
run_monitoring:
  enabled: true

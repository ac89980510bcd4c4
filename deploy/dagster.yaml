# A Dagster instance whose runs go to Celery workers. Every machine needs this file and the two variables.
telemetry:
  enabled: false
nux:
  enabled: false

storage:
  postgres:
    postgres_url:
      env: TERTIUM_POSTGRES_URL

run_launcher:
  module: dagster_celery.launcher
  class: CeleryRunLauncher
  config:
    broker:
      env: TERTIUM_REDIS_URL
    backend:
      env: TERTIUM_REDIS_URL

concurrency:
  pools:
    granularity: op
  runs:
    max_concurrent_runs: 16

run_retries:
  enabled: true
  max_retries: 2
  retry_on_asset_or_op_failure: false

run_monitoring:
  enabled: true
  start_timeout_seconds: 86400  # a run waits in Redis until a worker is free
  free_slots_after_run_end_seconds: 10

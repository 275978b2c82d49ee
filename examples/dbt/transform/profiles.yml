transform:
  target: local
  outputs:
    local:
      type: duckdb
      path: warehouse.duckdb
      threads: 2
      # Each query gets one core, so dbt's threads decide how many are at work.
      settings:
        threads: 1

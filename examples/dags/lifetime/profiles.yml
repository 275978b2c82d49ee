lifetime:
  target: local
  outputs:
    local:
      type: duckdb
      path: "{{ env_var('AIRFLOW_HOME', '.') }}/{{ env_var('OUTPUT', 'lifetime') }}.duckdb"
      settings:
        threads: 1

shop:
  target: shell
  outputs:
    shell:
      type: duckdb
      path: "{{ env_var('AIRFLOW_HOME', '.') }}/shop_shell.duckdb"
    cosmos:
      type: duckdb
      path: "{{ env_var('AIRFLOW_HOME', '.') }}/shop_cosmos.duckdb"

name: transform
profile: transform
flags:
  send_anonymous_usage_stats: false
vars:
  trips: 400000
on-run-end:
  - 'select count(*) from information_schema.tables'
models:
  transform:
    +materialized: table

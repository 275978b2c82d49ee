name: lifetime
profile: lifetime
flags:
  send_anonymous_usage_stats: false
models:
  lifetime:
    +materialized: table

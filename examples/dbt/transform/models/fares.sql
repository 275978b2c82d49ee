{# Each wait stands for a remote warehouse, where models do not share the worker's cores. #}
{{ config(post_hook="select sleep_ms(10000)") }}
select day, sum(cents) as cents, {{ proof('trip_id', 150) }} as proof
from {{ ref('paid_trips') }}
group by day

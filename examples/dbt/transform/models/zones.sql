{{ config(post_hook="select sleep_ms(7000)") }}
select zone, count(*) as trips, {{ proof('cents', 150) }} as proof
from {{ ref('trips') }}
group by zone

select day, sum(cents) as cents, {{ proof('trip_id', 1200) }} as proof
from {{ ref('paid_trips') }}
group by day

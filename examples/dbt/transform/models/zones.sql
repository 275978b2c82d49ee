select zone, count(*) as trips, {{ proof('cents', 1200) }} as proof
from {{ ref('trips') }}
group by zone

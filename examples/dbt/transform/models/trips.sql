select i as trip_id, hash(i) % 260 as zone, i % 365 as day, 300 + hash(i + 1) % 4000 as cents
from range({{ var('trips') }}) as numbers(i)

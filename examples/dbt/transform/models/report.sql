select day, cents, station, (select count(*) from {{ ref('busy_zones') }}) as busy_zones
from {{ ref('fares') }} join {{ ref('weather') }} using (day)

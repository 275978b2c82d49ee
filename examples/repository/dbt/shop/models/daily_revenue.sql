select day, {{ dollars('sum(cents)') }} as dollars
from {{ ref('stg_orders') }}
group by day

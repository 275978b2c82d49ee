select name, sum(cents) as cents
from {{ ref('orders') }} join {{ ref('regions') }} using (region)
group by name

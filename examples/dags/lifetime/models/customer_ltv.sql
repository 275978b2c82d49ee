select customer, sum(cents) as cents
from {{ ref('orders') }}
group by customer

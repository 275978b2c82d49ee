with orders as ({% include 'parts/orders.sql' %})
select customer, sum(cents) as cents
from orders
group by customer
order by cents desc
limit 100

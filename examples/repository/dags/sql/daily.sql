-- Takings for each day of the year.
with orders as ({% include 'parts/orders.sql' %})
select day, sum(cents) as cents
from orders
group by day

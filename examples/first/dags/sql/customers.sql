drop table if exists customers;

create table customers as
select customer, max(amount) as largest_order
from orders
group by customer;

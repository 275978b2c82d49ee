drop table if exists revenue;

create table revenue as
select shop, sum(amount) as total, count(distinct customer) as customers
from orders
group by shop;

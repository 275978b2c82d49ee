drop table if exists revenue;

create table revenue as
select
    shop,
    sum(amount) as total,
    count(distinct customer) as customers,
    (select sum(amount) from orders as other where other.shop <= orders.shop) as running_total
from orders
group by shop;

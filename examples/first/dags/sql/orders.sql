drop table if exists orders;

create table orders as
with recursive numbers (id) as (select 1 union all select id + 1 from numbers where id < 600000)
select id, id % 200 as shop, id * 7919 % 50021 as customer, id * 31 % 997 / 10.0 as amount
from numbers;

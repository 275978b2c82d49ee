{{ config(post_hook="select sleep_ms(2000)") }}
select i % 365 as day, max(md5(repeat(i::varchar, 100))) as station
from range(200000) as numbers(i)
group by day

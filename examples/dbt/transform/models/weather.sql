select i % 365 as day, max(md5(repeat(i::varchar, 100))) as station
from range(1000000) as numbers(i)
group by day

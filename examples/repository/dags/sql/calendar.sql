select date '2024-01-01' + i::integer as day
from range(365) as numbers(i)

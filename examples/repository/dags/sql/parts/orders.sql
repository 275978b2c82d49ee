select i % 365 as day, hash(i) % 50000 as customer, 100 + hash(i + 1) % 20000 as cents
from range({{ params.rows }}) as numbers(i)

select i as order_id, i % 365 as day, hash(i) % 50000 as customer, 100 + hash(i + 1) % 20000 as cents
from range(1000000) as numbers(i)

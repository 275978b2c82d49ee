select i as order_id, hash(i) % 50000 as customer, i % 3 as region, 100 + hash(i + 1) % 20000 as cents
from range(1000000) as numbers(i)

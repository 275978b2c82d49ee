"""Made-up orders, and sums over them."""

import random
from collections import Counter

ORDER_COUNT = 200_000


def make_orders(seed: int) -> list:
    dice = random.Random(seed)
    return [{"customer": dice.randrange(5000), "cents": dice.randrange(100, 20_000)} for _ in range(ORDER_COUNT)]


def total_cents(orders: list) -> int:
    return sum(order["cents"] for order in orders)


def repeat_customers(orders: list) -> int:
    visits = Counter(order["customer"] for order in orders)
    return sum(1 for count in visits.values() if count > 1)

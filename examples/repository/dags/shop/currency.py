"""Turns cents into text."""

EUROS_PER_DOLLAR = 0.92


def in_euros(cents: int) -> str:
    return f"{cents / 100 * EUROS_PER_DOLLAR:.2f} EUR"


def in_dollars(cents: int) -> str:
    return f"{cents / 100:.2f} USD"

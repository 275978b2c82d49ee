"""The shop's own operators."""

from typing import Any

from shop.compat import BaseOperator


class AtLeastOperator(BaseOperator):
    """Fails when a figure is implausibly low."""

    template_fields = ("value",)

    def __init__(self, *, value: Any, minimum: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.value = value
        self.minimum = minimum

    def execute(self, context: Any) -> None:
        if int(self.value) < self.minimum:
            raise ValueError(f"{self.value} is below {self.minimum}")


class DuckDbOperator(BaseOperator):
    """Runs a query in a database of its own, in memory."""

    template_fields = ("sql",)
    template_ext = (".sql",)

    def __init__(self, *, sql: str, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.sql = sql

    def execute(self, context: Any) -> int:
        import duckdb

        with duckdb.connect(config={"threads": 1, "autoinstall_known_extensions": False}) as database:
            return len(database.execute(self.sql).fetchall())

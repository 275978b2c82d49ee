"""Values that take the place of a missing Variable, and that bear most of what a DAG file does with one."""

from __future__ import annotations

import json
import os
import re
from typing import Any, Dict


class StandIn(str):
    """Text that is also the number 1, and JSON in which every key is present."""

    def __int__(self) -> int:
        return 1

    def __float__(self) -> float:
        return 1.0

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            return StandInJson(self)[key]
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        return StandInJson(self).get(key, default)

    def items(self) -> list[Any]:
        return []

    keys = values = items


class StandInJson(Dict[Any, Any]):
    """It is empty to a loop, and has any key that is asked for."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def __missing__(self, key: object) -> StandIn:
        return StandIn(f"{self.name}_{as_name(key)}")

    def __int__(self) -> int:
        return 1

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if default is None else default


def as_name(key: object) -> str:
    return re.sub(r"\W", "_", str(key).lower())


def stand_in_for(key: object) -> StandIn:
    """It is fit for an id, a bucket's name or a part of a path."""
    return StandIn(f"stand_in_{as_name(key)}")


def google_login(scratch: str) -> dict[str, str]:
    """A Google client needs a login to be made, though it calls no server until it is used. This one opens nothing."""
    path = os.path.join(scratch, "google.json")
    login = {"type": "authorized_user", "client_id": "none", "client_secret": "none", "refresh_token": "none"}
    with open(path, "w", encoding="utf-8") as file:
        json.dump(login, file)
    return {"GOOGLE_APPLICATION_CREDENTIALS": path, "GOOGLE_CLOUD_PROJECT": "stand-in"}


def let_json_read_stand_ins() -> None:
    loads = json.loads

    def lenient(text: Any, **options: Any) -> Any:
        return StandInJson(text) if isinstance(text, StandIn) else loads(text, **options)

    json.loads = lenient  # type: ignore[assignment]

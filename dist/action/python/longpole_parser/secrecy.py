"""Takes secrets out of text that is mostly not the repository's own words, such as an error."""

from __future__ import annotations

import base64
import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from .request import Request

HIDDEN = "***"
# A shorter secret, such as "1" or "dev", is part of too many words to be looked for in them.
SHORTEST_SOUGHT = 4
# A word this long that is part of a secret is likely to have been cut from it.
PIECE = re.compile(r"[^\W_]{6,}")
# The job's own settings, such as a locale or a branch's name, are mostly shorter, or are paths.
SHORTEST_IN_ENVIRONMENT = 12


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Also in another case, encoded, or cut short."""
    sought = sorted((secret for secret in secrets if len(secret) >= SHORTEST_SOUGHT), key=len, reverse=True)
    for secret in sought:
        encoded = base64.b64encode(secret.encode(errors="replace")).decode().rstrip("=")
        forms = (secret, secret.upper(), secret.lower(), encoded, quote(secret, safe="", errors="replace"))
        for form in forms:
            text = text.replace(form, HIDDEN)
    whole = "\n".join(sought).lower()
    return PIECE.sub(lambda word: HIDDEN if word[0].lower() in whole else word[0], text) if sought else text


def job_secrets(request: Request) -> list[str]:
    """What a subprocess could have read unseen. The longest come first."""
    values = [
        *request.variables.values(),
        *request.other_variables.values(),
        *(value for name, value in os.environ.items() if name.startswith(("AIRFLOW_VAR_", "AIRFLOW_CONN_"))),
    ]
    values = [value for value in values if len(value) >= 2 * SHORTEST_SOUGHT]
    values += [value for value in os.environ.values() if len(value) >= SHORTEST_IN_ENVIRONMENT and value[0] != "/"]
    return sorted(set(values), key=len, reverse=True)


def without_values(text: str, values: Iterable[str]) -> str:
    for value in values:
        text = text.replace(value, HIDDEN)
    return text

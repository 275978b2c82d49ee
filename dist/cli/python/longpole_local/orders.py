"""Answers Longpole's orders, one line of JSON each: first to start, and then to put a side in place."""

from __future__ import annotations

import json
import os
import socket
import traceback
from typing import Any

from longpole_parser.request import read_request

from .deployment import Deployment


def serve(scratch: str, descriptor: int) -> None:
    channel = socket.socket(fileno=descriptor)
    channel.setblocking(True)
    deployment = None
    for line in channel.makefile(encoding="utf-8"):
        order = json.loads(line)
        reply: dict[str, Any]
        try:
            if deployment is None:
                os.environ["PATH"] = order["path"]
                deployment = Deployment(read_request(order["request"]), scratch, order["password"], descriptor)
                deployment.create(order["variables"], order["pools"])
            if order["swaps"]:
                deployment.swap()
            deployment.provide(order["variables"], order["pools"])
            reply = deployment.load(order["files"], order["tasks"])
        except Exception:
            reply = {"fault": traceback.format_exc()}
        channel.sendall(json.dumps(reply).encode() + b"\n")

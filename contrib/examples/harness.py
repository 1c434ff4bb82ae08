#!/usr/bin/env python3
"""Runs each argument as a shell command in one sandbox, and allows a host only if its name ends in .test.

    python3 harness.py 'echo hi >/tmp/x' 'cat /tmp/x'
"""

import json
import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from typing import Any


class Sandbox:
    def __init__(self, *flags: str) -> None:
        self.socket, theirs = socket.socketpair()
        with theirs:
            command = [os.environ.get("CORDON", "cordon"), *flags, "--serve", f"--control-fd={theirs.fileno()}"]
            self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self.lines = self.socket.makefile()
        self.send({"type": "subscribe", "refusals": True})

    def send(self, message: dict[str, Any], fds: Sequence[int] = ()) -> None:
        line = json.dumps(message).encode() + b"\n"
        self.socket.sendall(line[socket.send_fds(self.socket, [line], fds) :])

    def run(self, argv: list[str]) -> int:
        """The command writes straight to our stdout and stderr, which travel with the message."""
        self.send({"type": "spawn", "id": 1, "argv": argv, "fds": [1, 2]}, [1, 2])
        for message in map(json.loads, self.lines):
            if message["type"] == "question":
                allow = message["host"].endswith(".test")
                reason = "" if allow else "this harness allows only .test"
                self.send({"type": "answer", "id": message["id"], "allow": allow, "remember": True, "reason": reason})
            elif message["type"] == "event" and message.get("action") == "deny":
                print("refused", message["target"], flush=True)
            elif message["type"] == "exited":
                return int(message["status"])
            elif message["type"] == "error":
                raise RuntimeError(message["message"])
        raise RuntimeError("the sandbox has ended")

    def close(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)
        self.process.wait()


if __name__ == "__main__":
    sandbox = Sandbox("--ask", "--timeout=10m")
    for line in sys.argv[1:]:
        print("status", sandbox.run(["sh", "-c", line]), flush=True)
    sandbox.close()

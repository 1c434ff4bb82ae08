"""A client of `cordon --serve`, for protocol_test.c."""

import base64
import collections
import json
import socket
import subprocess
import time  # noqa: F401 (for the scripts)


class Box:
    def __init__(self, flags):
        self.socket, theirs = socket.socketpair()
        command = ["cordon", *flags.split(), "--serve", "--control-fd", str(theirs.fileno())]
        self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        theirs.close()
        self.lines = self.socket.makefile()
        self.output = collections.defaultdict(bytes)
        self.ended = {}
        self.greeting = self.next("ready")

    def send(self, message):
        self.socket.sendall(json.dumps(message).encode() + b"\n")

    def next(self, wanted):
        while True:
            message = json.loads(self.lines.readline())
            if message["type"] == "output":
                data = message["data"]
                data = data.encode() if isinstance(data, str) else base64.b64decode(data["base64"])
                self.output[message["id"], message["fd"]] += data
            if message["type"] == "exited":
                self.ended[message["id"]] = message["status"]
            if message["type"] == wanted:
                return message
            assert message["type"] != "error", message

    def spawn(self, number, line, **more):
        self.send({"type": "spawn", "id": number, "argv": ["sh", "-c", line], "capture": True, **more})

    def wait(self, number):
        while number not in self.ended:
            self.next("exited")
        return self.ended.pop(number), self.output.pop((number, 1), b""), self.output.pop((number, 2), b"")

    def run(self, line, **more):
        self.spawn(-1, line, **more)
        return self.wait(-1)

    def close(self):
        self.socket.shutdown(socket.SHUT_WR)
        assert self.process.wait() == 0

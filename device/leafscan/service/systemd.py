"""Telling systemd that the daemon is ready and alive, as sd_notify(3) describes."""

import contextlib
import os
import socket
import time


class Notifier:
    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 / 4
        self._pinged = float("-inf")

    def send(self, message: str) -> None:
        if self._address:
            with (
                socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as link,
                contextlib.suppress(OSError),
            ):
                link.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)

    def ping(self) -> None:
        if self._ping_s and time.monotonic() - self._pinged >= self._ping_s:
            self._pinged = time.monotonic()
            self.send("WATCHDOG=1")

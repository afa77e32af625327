"""Serves the page, its state and its actions.

Open to a network, every request needs the token, which the first visit trades for a cookie.
On loopback, the Host must be loopback too, so that no other site's name can point here. Actions
need a header that no other site's page can send, since cross-origin requests are never allowed.
"""

import contextlib
import hmac
import shutil
import socketserver
import tempfile
import threading
from datetime import datetime
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

import msgspec

from leafscan.errors import LeafscanError
from leafscan.records.rows import leaf_rows
from leafscan.records.tables import write_rows
from leafscan.service.controller import Controller
from leafscan.service.page.access import page_token
from leafscan.service.page.view import page_state, today

LARGEST_ACTION = 4096
CONNECTIONS = 32
WAIT_S = 5  # a request for the state is held this long, unless something happens
_FILES = {
    "/": ("index.html", "text/html; charset=utf-8"),
    "/page.js": ("page.js", "text/javascript; charset=utf-8"),
    "/page.css": ("page.css", "text/css; charset=utf-8"),
}
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Number = Annotated[int, msgspec.Meta(ge=0, le=1 << 53)]


class Action(msgspec.Struct, forbid_unknown_fields=True):
    do: Literal[
        "scan", "panel", "undo", "pause", "resume", "reading", "meter",
        "choose", "skip", "move", "plot", "next", "back", "clock",
    ]  # fmt: skip
    text: str = ""
    scan: str = ""
    leaf: Number | Literal["plot"] | None = None
    reading: Number = 0
    time: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


def perform(control: Controller, action: Action) -> None:
    match action.do:
        case "scan" | "panel":
            control.scan("page", panel=action.do == "panel")
        case "undo":
            control.undo()
        case "pause" | "resume":
            control.pause(action.do == "pause")
        case "reading":
            control.type_reading(action.text)
        case "meter":
            control.ask_meter()
        case "choose":
            control.choose_leaf(action.scan, action.leaf)
        case "skip":
            control.skip_leaf()
        case "move" if isinstance(action.leaf, int):
            control.move_reading(action.reading, action.scan, action.leaf)
        case "plot":
            control.set_plot(action.text)
        case "next" | "back":
            control.set_plot(1 if action.do == "next" else -1)
        case "clock" if action.time:
            control.clock.set(action.time, "phone")


class PageServer(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = CONNECTIONS

    def __init__(self, control: Controller) -> None:
        self.control, page = control, control.config.page
        self._slots = threading.Semaphore(CONNECTIONS)
        super().__init__((page.listen, page.port), _Handler)
        self.url = f"http://{page.listen}:{self.server_address[1]}/"
        threading.Thread(target=self.serve_forever, args=(0.5,), name="page", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        return self._slots.acquire(blocking=False)

    def process_request_thread(self, request: Any, client_address: Any) -> None:
        try:
            super().process_request_thread(request, client_address)
        finally:
            self._slots.release()


class _Handler(BaseHTTPRequestHandler):
    server: PageServer
    timeout = 10

    def log_message(self, format: str, *args: Any) -> None:
        """Silent, as an address may hold the token."""

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # a phone that walks out of range
            try:
                super().handle()
            except LeafscanError as error:
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, str(error).encode())

    def do_GET(self) -> None:
        control, (path, _, text) = self.server.control, self.path.partition("?")
        query = dict(parse_qsl(text))
        if not self._is_allowed(query.get("token")):
            return
        if path in _FILES:
            name, kind = _FILES[path]
            self._reply(HTTPStatus.OK, (files(__package__) / name).read_bytes(), kind)
        elif path == "/state":
            seen = query.get("seen", "")
            if seen == str(control.status.version):
                control.status.wait(int(seen), WAIT_S)
            self._json(page_state(control))
        elif path == "/plots":
            plots = control.log.plot_list()
            self._json(plots.walk(control.config.plots.serpentine) if plots else [])
        elif path == "/overlay" and (jpeg := control.log.overlay(query.get("scan", ""))):
            self._reply(HTTPStatus.OK, jpeg, "image/jpeg")
        elif path == "/today.csv":
            self._download()
        else:
            self._reply(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        if not self._is_allowed(None):
            return
        own = f"http://{self.headers['Host']}"
        if self.headers["X-Leafscan"] != "1" or self.headers.get("Origin", own) != own:
            return self._reply(HTTPStatus.FORBIDDEN, b"Only the scanner's own page may do this.")
        try:
            length = int(self.headers.get("Content-Length", ""))
            if self.path != "/do" or not 0 <= length <= LARGEST_ACTION:
                raise ValueError("not an action")
            action = msgspec.json.decode(self.rfile.read(length), type=Action)
        except (ValueError, msgspec.DecodeError) as error:
            return self._reply(HTTPStatus.BAD_REQUEST, str(error).encode())
        perform(self.server.control, action)
        self._json(page_state(self.server.control))

    def _is_allowed(self, offered: str | None) -> bool:
        """Answers the request itself where it is not."""
        control = self.server.control
        if not control.config.page.is_open:
            name = self.headers.get("Host", "").partition(":")[0].lower()
            if name in ("localhost", control.config.page.listen):
                return True
        else:
            token = page_token(control.log.folder)  # read each time, so a new one holds at once
            cookies = (c.strip().partition("=") for c in self.headers.get("Cookie", "").split(";"))
            held = next((value for name, _, value in cookies if name == "leafscan"), "")
            if hmac.compare_digest((offered or held).encode(), token.encode()):
                if not offered:
                    return True
                # Lax, not Strict: a link from the camera app counts as coming from another site.
                cookie = f"leafscan={token}; Path=/; HttpOnly; SameSite=Lax; Max-Age=31536000"
                self._reply(HTTPStatus.SEE_OTHER, extra={"Location": "/", "Set-Cookie": cookie})
                return False
        self._reply(HTTPStatus.FORBIDDEN, b"Open the address that `leafscan page` shows.")
        return False

    def _download(self) -> None:
        control = self.server.control
        with tempfile.TemporaryDirectory() as folder:
            table = Path(folder) / "today.csv"
            write_rows(leaf_rows(control.log, today(control)), "csv", table)
            name = f"leafscan-{control.clock.now()[0].astimezone():%Y-%m-%d}.csv"
            attachment = {"Content-Disposition": f"attachment; filename={name}"}
            self._head(HTTPStatus.OK, table.stat().st_size, "text/csv; charset=utf-8", attachment)
            with table.open("rb") as stream:
                shutil.copyfileobj(stream, self.wfile)

    def _json(self, value: object) -> None:
        self._reply(HTTPStatus.OK, msgspec.json.encode(value), "application/json")

    def _reply(
        self,
        status: HTTPStatus,
        content: bytes = b"",
        kind: str = "text/plain; charset=utf-8",
        extra: dict[str, str] | None = None,
    ) -> None:
        self._head(status, len(content), kind, extra or {})
        self.wfile.write(content)

    def _head(self, status: HTTPStatus, length: int, kind: str, extra: dict[str, str]) -> None:
        self.send_response(status)
        described = {"Content-Type": kind, "Content-Length": str(length)}
        for name, value in (_HEADERS | described | extra).items():
            self.send_header(name, value)
        self.end_headers()

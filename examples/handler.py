"""An HTTP handler that applies each payment once, however often it is delivered.

Usage: python3 handler.py DATABASE PORT
A record's key is an account, and its value is like {"cents": 1250}.
"""

import json
import sqlite3
import sys
from contextlib import closing
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS seen (id TEXT PRIMARY KEY);
CREATE TABLE IF NOT EXISTS balances (account TEXT PRIMARY KEY, cents INTEGER NOT NULL);
"""


def pay(database: sqlite3.Connection, delivery: str, account: str, cents: int) -> str:
    # The id and the effect commit together, so no crash can leave one without the other.
    with database:
        if database.execute("INSERT OR IGNORE INTO seen VALUES (?)", [delivery]).rowcount == 0:
            return f"{account}: already paid"
        [(balance,)] = database.execute(
            "INSERT INTO balances VALUES (?, ?) "
            "ON CONFLICT DO UPDATE SET cents = cents + excluded.cents RETURNING cents",
            [account, cents],
        )
    return f"{account}: balance {balance}"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self) -> None:
        value = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            delivery = self.headers["layby-id"]
            account = unquote(self.headers["layby-key"], errors="strict")
            cents = json.loads(value)["cents"]
            if type(cents) is not int:
                raise TypeError("cents must be a whole number")
            with closing(sqlite3.connect(sys.argv[1])) as database:
                sys.stdout.write(pay(database, delivery, account, cents) + "\n")
                sys.stdout.flush()
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            # Trying again would not help: the key parks until an operator acts.
            self.answer(HTTPStatus.UNPROCESSABLE_ENTITY, f"not a payment: {error!r}")
        except sqlite3.OperationalError as error:
            # It is not this record's fault: layby waits, and spends no attempt.
            self.answer(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        else:
            self.answer(HTTPStatus.OK, "")

    def answer(self, status: HTTPStatus, reason: str) -> None:
        body = reason.encode()
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Server(ThreadingHTTPServer):
    # layby opens up to --concurrency connections at once.
    request_queue_size = 128


if __name__ == "__main__":
    with closing(sqlite3.connect(sys.argv[1])) as setup:
        setup.executescript(SCHEMA)
    Server(("127.0.0.1", int(sys.argv[2])), Handler).serve_forever()

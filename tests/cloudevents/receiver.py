"""Prints what the official CloudEvents SDK makes of each delivery, as a line of JSON.

Usage: python receiver.py PORT FAILURES
It answers 500 to the first FAILURES deliveries.
"""

import itertools
import json
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

from cloudevents.core.bindings.http import HTTPMessage, from_http_event

deliveries = itertools.count()


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        event = from_http_event(HTTPMessage(headers=dict(self.headers), body=body))
        plain = {name: self.headers[name] for name in ("layby-id", "traceparent", "tracestate")}
        print(json.dumps({"event": event.get_attributes(), "data": event.get_data(), **plain}, default=str), flush=True)
        self.send_response_only(500 if next(deliveries) < int(sys.argv[2]) else 204)
        self.end_headers()


if __name__ == "__main__":
    HTTPServer(("127.0.0.1", int(sys.argv[1])), Receiver).serve_forever()

"""A mock of an OpenAI-compatible server, on loopback."""

import json
import math
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, shares=None):
    """`shares` are the probabilities of the first token's alternatives."""
    top = [{"token": token, "logprob": math.log(share)} for token, share in (shares or {}).items()]
    logprobs = {"content": [{"token": text, "logprob": 0, "top_logprobs": top}]} if shares else None
    return 200, {"choices": [{"message": {"role": "assistant", "content": text}, "logprobs": logprobs}]}


class ChatServer(ThreadingHTTPServer):
    """`reply(question, request)` gives a text, or a status and a body."""

    def __init__(self, reply):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.reply, self.requests, self.url = reply, [], f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request |= {"headers": str(self.headers), "path": self.path}
        self.server.requests.append(request)
        reply = self.server.reply(request["messages"][0]["content"], request)
        status, body = completion(reply) if isinstance(reply, str) else reply
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        with suppress(OSError):  # the client has timed out
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(data)))
            self.send_header("Retry-After-Ms", "1")
            self.send_header("Location", f"{self.server.url}/elsewhere")
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass

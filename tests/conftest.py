import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from outdomain.corpora.documents import read_corpus
from outdomain.corpora.schemas import DOCUMENTS
from outdomain.corpora.settings import Corpus


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(save):
    def rows_and_findings(content, name="data.csv", **settings):
        documents, findings = read_corpus(Corpus(data=save(content, name), **settings))
        assert documents.schema == DOCUMENTS
        return documents.select("text", "label").rows(), findings

    return rows_and_findings


@pytest.fixture
def serve():
    """Start a server on loopback. `answer(request, body)` returns its status and its bytes."""
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = answer(self, self.rfile.read(int(self.headers.get("Content-Length", 0))))
                self.send_response(status)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        return server

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()

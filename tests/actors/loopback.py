"""A real HTTP server on the loopback interface, which a test steers."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Server:
    """Answers with `status`; "hang" never answers, and "drip" never finishes its headers.

    `next` has statuses for the coming requests alone, and `routes` a status and body by path.
    """

    def __init__(self, status=200, location=None):
        self.status, self.location, self.requests, self.port = status, location, [], 0
        self.headers = {}
        self.next, self.routes = [], {}
        self.start()
        self.url = f"http://127.0.0.1:{self.port}"

    def start(self, tls=None):
        server, stopped = self, threading.Event()

        class Handler(BaseHTTPRequestHandler):
            def answer(self):
                status, reply = server.routes.get(self.path, (server.status, ""))
                status = server.next.pop(0) if server.next else status
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                server.requests.append((self.path, self.headers.get("Authorization"), body))
                server.last_headers = self.headers
                if status == "hang":
                    stopped.wait()
                elif status == "drip":
                    with suppress(OSError):
                        self.wfile.write(b"HTTP/1.1 200 OK\r\nSlow: ")
                        while not stopped.wait(0.02):
                            self.wfile.write(b"x")
                else:
                    self.send_response(status)
                    self.send_header("Location", server.location or "/")
                    for name, value in server.headers.items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(reply.encode())

            do_GET = do_POST = answer

            def log_message(self, *args):
                pass

        self._http = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self._stopped, self.port = stopped, self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def stop(self):
        self._stopped.set()
        self._http.shutdown()
        self._http.server_close()

"""The shop's web app, for gunicorn."""

import json
import logging
import socket
import sqlite3
import uuid
from contextlib import closing
from pathlib import Path

from prometheus_client import Counter, Gauge, make_wsgi_app

logging.basicConfig(level="INFO", format="%(asctime)s %(levelname)s [%(name)s] %(message)s")
log, HOME = logging.getLogger("shop"), Path.home()
SETTINGS = json.loads((HOME / "etc/settings.json").read_text())
FAILURES = Counter("shop_failures", "Requests that were answered with 500")
Gauge("shop_queue", "Mails that wait").set_function(lambda: int(redis("LLEN mail")[1:]))


def redis(command):
    address = ("127.0.0.1", SETTINGS["redis_port"])
    with socket.create_connection(address, SETTINGS["redis_timeout"]) as link:
        link.sendall(f"{command}\r\n".encode())
        reply = link.recv(4096).decode().strip()
    if reply.startswith("-"):
        raise RuntimeError(reply[1:])
    return reply


def checkout(order):
    redis("BLPOP holds 0.01")
    total = order["cents"] / 100
    (HOME / "etc/signing.key").read_bytes()
    with closing(sqlite3.connect(HOME / "shop.db", timeout=0.1)) as db:
        db.execute("SELECT price FROM products").fetchall()
    with open(HOME / "receipts" / f"{order['id']}.txt", "w") as receipt:
        receipt.write(f"{total}\n")
    redis(f"RPUSH mail '{json.dumps({'order': order['id'], 'customer': {'name': 'Ann'}})}'")
    log.info("order %s paid, total=%.2f", order["id"], total)


def app(environ, respond):
    path, status = environ["PATH_INFO"], "200 OK"
    if path == "/metrics":
        return make_wsgi_app()(environ, respond)
    order = {"id": uuid.uuid4().hex, "cents": 1250}
    try:
        if path == "/checkout":
            checkout(order)
        elif path == "/declined":
            log.error("card declined for order %s by the issuer", order["id"])
            status = "402 Payment Required"
        elif path.startswith("/products/"):
            log.info("showing product %d", int(path.removeprefix("/products/")))
        else:
            log.warning("not found: %s", path)
            status = "404 Not Found"
    except Exception:
        log.exception("Exception on %s [GET]", path)
        FAILURES.inc(path == "/checkout")
        status = "500 Internal Server Error"
    respond(status, [])
    return [status.encode()]

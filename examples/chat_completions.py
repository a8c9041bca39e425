"""A plain chat-completions client, with a history that only grows. Needs `pip install openai`.

Set OPENAI_BASE_URL, OPENAI_API_KEY and MODEL for a real model. Otherwise a local server echoes.
"""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from openai import OpenAI

from ambient_awareness import Awareness
from ambient_awareness.integrations.common import wrap


class Echo(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message = {"role": "assistant", "content": request["messages"][-1]["content"]}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())


if os.environ.get("OPENAI_BASE_URL"):
    client = OpenAI()
else:
    server = HTTPServer(("127.0.0.1", 0), Echo)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    client = OpenAI(base_url=f"http://127.0.0.1:{server.server_port}", api_key="unused")

model, history, mark = os.environ.get("MODEL", "echo"), [], None
with Awareness(".") as aware:
    for question in ("What is going on?", "And now?"):
        with aware.turn(question, since=mark) as turn:  # If the call raises, no news is lost.
            asked = {"role": "user", "content": f"{question}\n{wrap(turn.context)}"}
            response = client.chat.completions.create(model=model, messages=[*history, asked])
            answer = response.choices[0].message.content
            turn.reply(answer)
        history += [asked, {"role": "assistant", "content": answer}]
        mark = turn.mark
        print(answer)

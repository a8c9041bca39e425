"""Many web workers, one loop. In this folder, with the same AMBIENT_TOKEN for both:

ambient serve --port 8765 &
AMBIENT_URL=http://127.0.0.1:8765 gunicorn --workers 4 --preload gunicorn_app:app
curl -d 'How is the build?' http://127.0.0.1:8000/
"""

import os

from ambient_awareness import connect

aware = connect(os.environ["AMBIENT_URL"])


def app(environ, start_response):
    question = environ["wsgi.input"].read().decode(errors="replace")
    user = environ.get("REMOTE_USER", "default")  # From your own authentication.
    with aware.turn(question, user=user) as turn:
        answer = f"The model would be told:\n{turn.context}\n"
        turn.reply(answer)
    start_response("200 OK", [("Content-Type", "text/plain; charset=utf-8")])
    return [answer.encode()]

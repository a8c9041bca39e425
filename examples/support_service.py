"""A shop's assistant for many customers, in any number of workers that share a PostgreSQL.

`python examples/run_support_service.py` runs it with three gunicorn workers.

    POST   /events                   an event from the shop's own systems
    POST   /users/USER/chats/CHAT    {"text": ...}, answered with the chat so far
    DELETE /users/USER               forget a customer

It checks no credentials: put it behind something that does, and keep /events from customers.
"""

import os
from contextlib import asynccontextmanager

from openai import AsyncOpenAI, OpenAIError
from psycopg import DataError
from psycopg.types.json import Json
from psycopg_pool import AsyncConnectionPool
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from ambient_awareness import Awareness, Section, events, strip

DATABASE_URL = os.environ["DATABASE_URL"]


class MailArrived(events.Event):  # Its kind is "mail_arrived".
    user: str


inbox = Section(
    "Inbox",
    events=[MailArrived],
    initial=0,
    fold=lambda unread, event: unread + 1,
    line=lambda unread, now: f"{unread} unread" if unread else None,
    per_user=True,
)
# Both are made before gunicorn forks, and started after it, in `lifespan`.
aware = Awareness(
    config={"profile": "customer", "sources": []}, extensions=[inbox], store=DATABASE_URL
)
pool = AsyncConnectionPool(
    DATABASE_URL, min_size=1, max_size=16, open=False, kwargs={"prepare_threshold": None}
)
client = AsyncOpenAI() if "MODEL" in os.environ else None

# The messages of a chat are the application's own, so it keeps them in a table of its own.
CHATS = """CREATE TABLE IF NOT EXISTS support_chats (
    customer text, name text, messages json NOT NULL, PRIMARY KEY (customer, name))"""
LOAD = "SELECT messages FROM support_chats WHERE customer = %s AND name = %s"
SAVE = """INSERT INTO support_chats VALUES (%s, %s, %s)
    ON CONFLICT (customer, name) DO UPDATE SET messages = excluded.messages"""


@asynccontextmanager
async def locked(key):
    """A transaction. Of all workers' requests with this key, one runs at a time."""
    async with pool.connection() as database:
        await database.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [key])
        yield database


async def ask_model(messages):
    if client is None:  # A stand-in, which says what a model would have been told.
        content = messages[-1]["content"]
        lines = content[-1]["text"].splitlines() if isinstance(content, list) else []
        return "\n".join(each for each in lines if each[0] not in "<#") or "Nothing is new."
    response = await client.chat.completions.create(model=os.environ["MODEL"], messages=messages)
    return response.choices[0].message.content


async def report(request):
    aware.emit(await request.json())
    return JSONResponse({"taken": await aware.aflush()})


async def chat(request):
    user, name = request.path_params["user"], request.path_params["chat"]
    try:
        # Half of an emoji, from a text that was cut short, could be saved but never sent.
        text = (await request.json())["text"].encode(errors="replace").decode()
    except (AttributeError, KeyError, TypeError):
        return JSONResponse({"error": 'the body must be {"text": ...}'}, 400)
    async with locked(user) as database:
        earlier = await (await database.execute(LOAD, [user, name])).fetchone()
        messages = [*(earlier[0] if earlier else ()), {"role": "user", "content": text}]
        try:
            async with aware.inject(messages, user=user, facts={"Chatting on": name}) as turn:
                turn.reply(answer := await ask_model(messages))
        except OpenAIError:  # Nothing was drained, so the next try tells the same news.
            return JSONResponse({"error": "the model did not answer"}, 502)
        messages.append({"role": "assistant", "content": answer})
        await database.execute(SAVE, [user, name, Json(messages)])
        await aware.aflush()  # Their next request, on any worker, then knows of this turn.
    return JSONResponse(strip(messages), headers={"X-Worker": str(os.getpid())})


async def forget(request):
    user = request.path_params["user"]
    async with locked(user) as database:
        # These hold old briefings, which `erase` cannot reach.
        await database.execute("DELETE FROM support_chats WHERE customer = %s", [user])
        erased = await aware.aerase(user)
    return JSONResponse({"erased": erased}, 200 if erased else 500)


async def refuse(request, error):
    """Bad JSON, an `InvalidEvent`, or a name that cannot be a user's."""
    return JSONResponse({"error": str(error)}, 400)


@asynccontextmanager
async def lifespan(app):
    """Each worker runs this after the fork, which no thread or connection would survive.

    A WSGI application calls `aware.start()` in gunicorn's `post_worker_init`, and `aware.stop()`
    in its `worker_exit`.
    """
    async with pool, aware:
        async with locked("support_chats") as database:
            await database.execute(CHATS)
        yield


app = Starlette(
    routes=[
        Route("/events", report, methods=["POST"]),
        Route("/users/{user}/chats/{chat}", chat, methods=["POST"]),
        Route("/users/{user}", forget, methods=["DELETE"]),
    ],
    exception_handlers={ValueError: refuse, DataError: refuse},
    lifespan=lifespan,
)

"""A shop's assistant for many customers. Needs the `server` extra and `pip install openai`.

Set MODEL and OPENAI_API_KEY (and OPENAI_BASE_URL for a server of your own), and run
`uvicorn --app-dir examples support_service:app`.

    POST   /events                   an event from the shop's own systems
    POST   /users/USER/chats/CHAT    {"text": ...}, answered with the chat so far
    DELETE /users/USER               forget a customer

It checks no credentials: put it behind something that does, and keep /events from customers.
"""

import asyncio
import os
from collections import defaultdict
from contextlib import asynccontextmanager

from openai import AsyncOpenAI, OpenAIError
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from ambient_awareness import Awareness, Section, events, strip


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
aware = Awareness(
    config={"profile": "customer", "sources": []},
    extensions=[inbox],
    store=os.environ.get("STORE"),
)
client = AsyncOpenAI()
chats = defaultdict(dict)  # For each user, each chat's messages.
locks = defaultdict(asyncio.Lock)  # One request at a time for each user.


async def report(request):
    try:
        aware.emit(await request.json())
    except ValueError as error:  # Bad JSON, or an `InvalidEvent`.
        return JSONResponse({"error": str(error)}, 400)
    return JSONResponse({"taken": await aware.aflush()})


async def chat(request):
    user, name = request.path_params["user"], request.path_params["chat"]
    try:
        question = {"role": "user", "content": str((await request.json())["text"])}
    except (KeyError, TypeError, ValueError):
        return JSONResponse({"error": 'the body must be {"text": ...}'}, 400)
    async with locks[user]:
        messages = [*chats[user].get(name, ()), question]
        try:
            async with aware.inject(messages, user=user, facts={"Chatting on": name}) as turn:
                response = await client.chat.completions.create(
                    model=os.environ["MODEL"], messages=messages
                )
                turn.reply(answer := response.choices[0].message.content)
        except OpenAIError:  # Nothing was drained, so the next try tells the same news.
            return JSONResponse({"error": "the model did not answer"}, 502)
        chats[user][name] = [*messages, {"role": "assistant", "content": answer}]
        return JSONResponse(strip(chats[user][name]))


async def forget(request):
    user = request.path_params["user"]
    async with locks[user]:
        chats.pop(user, None)  # These hold old briefings, which `erase` cannot reach.
        erased = await asyncio.to_thread(aware.erase, user)
    return JSONResponse({"erased": erased}, 200 if erased else 500)


@asynccontextmanager
async def lifespan(app):
    async with aware:
        yield


app = Starlette(
    routes=[
        Route("/events", report, methods=["POST"]),
        Route("/users/{user}/chats/{chat}", chat, methods=["POST"]),
        Route("/users/{user}", forget, methods=["DELETE"]),
    ],
    lifespan=lifespan,
)

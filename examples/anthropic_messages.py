"""Anthropic's Messages API, with a tool. Needs `pip install anthropic`.

Set MODEL and ANTHROPIC_API_KEY, and ANTHROPIC_BASE_URL for a server of your own.
"""

import os

from anthropic import Anthropic

from ambient_awareness import Awareness, events

TOOLS = [{"name": "deploy", "description": "Deploy the site.", "input_schema": {"type": "object"}}]


def deploy():
    aware.emit(events.Interrupt(id="errors", text="errors rose after the deploy"))
    aware.flush()  # Only so that the very next call is sure to see it.
    return "deployed"


client, messages = Anthropic(), []
with Awareness(".") as aware:
    for question in ("Deploy the site.", "Is all well?"):
        unsent = question
        while unsent:
            messages.append({"role": "user", "content": unsent})
            with aware.inject(messages) as turn:  # If the call raises, no news is lost.
                response = client.messages.create(
                    model=os.environ["MODEL"], max_tokens=1024, messages=messages, tools=TOOLS
                )
                text = "".join(part.text for part in response.content if part.type == "text")
                turn.reply(text or None)
            messages.append({"role": "assistant", "content": response.content})
            unsent = [
                {"type": "tool_result", "tool_use_id": part.id, "content": deploy()}
                for part in response.content
                if part.type == "tool_use"
            ]
        print(text)

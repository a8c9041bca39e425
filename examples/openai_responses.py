"""OpenAI's Responses API, with a tool. Needs `pip install openai`.

Set MODEL and OPENAI_API_KEY, and OPENAI_BASE_URL for a server of your own.
"""

import os

from openai import OpenAI

from ambient_awareness import Awareness, events

TOOLS = [{"type": "function", "name": "deploy", "description": "Deploy the site."}]


def deploy():
    aware.emit(events.Interrupt(id="errors", text="errors rose after the deploy"))
    aware.flush()  # Only so that the very next call is sure to see it.
    return "deployed"


client, items = OpenAI(), []
with Awareness(".") as aware:
    for question in ("Deploy the site.", "Is all well?"):
        unsent = [{"role": "user", "content": question}]
        while unsent:
            items += unsent
            with aware.inject(items, api="responses") as turn:
                response = client.responses.create(
                    model=os.environ["MODEL"], input=items, tools=TOOLS
                )
                turn.reply(response.output_text or None)
            items += response.output
            unsent = [
                {"type": "function_call_output", "call_id": item.call_id, "output": deploy()}
                for item in response.output
                if item.type == "function_call"
            ]
        print(response.output_text)

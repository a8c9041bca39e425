"""OpenAI's chat completions, with a tool. Needs `pip install openai`.

Set MODEL and OPENAI_API_KEY, and OPENAI_BASE_URL for a server of your own.
"""

import os

from openai import OpenAI

from ambient_awareness import Awareness, events

TOOLS = [{"type": "function", "function": {"name": "deploy", "description": "Deploy the site."}}]


def deploy():
    aware.emit(events.Interrupt(id="errors", text="errors rose after the deploy"))
    aware.flush()  # Only so that the very next call is sure to see it.
    return "deployed"


client, messages = OpenAI(), []
with Awareness(".") as aware:
    for question in ("Deploy the site.", "Is all well?"):
        messages.append({"role": "user", "content": question})
        while messages[-1]["role"] != "assistant":
            with aware.inject(messages) as turn:  # If the call raises, no news is lost.
                response = client.chat.completions.create(
                    model=os.environ["MODEL"], messages=messages, tools=TOOLS
                )
                answer = response.choices[0].message
                turn.reply(answer.content)
            messages.append(answer.to_dict())
            for call in answer.tool_calls or ():
                messages.append({"role": "tool", "tool_call_id": call.id, "content": deploy()})
        print(answer.content)

"""Strands has no adapter here, so `inject` goes around its model's one call.

Needs `pip install strands-agents anthropic`, MODEL and ANTHROPIC_API_KEY.
This model is for one agent alone: give a summariser or another agent a model of its own.
"""

import os

from strands import Agent, models, tool

from ambient_awareness import Awareness, events


def typed(part):  # Strands' parts are Anthropic's, but for how they name their type.
    kind = "tool_result" if "toolResult" in part else next(iter(part))
    return {"type": kind, **part.get("toolResult", part)}


class AwareModel(models.AnthropicModel):
    async def stream(self, messages, *args, **options):
        history = [{**each, "content": [*map(typed, each["content"])]} for each in messages]
        async with aware.inject(history):
            parts = [(part.pop("type") == "tool_result", part) for part in history[-1]["content"]]
            messages[-1]["content"] = [{"toolResult": p} if is_tool else p for is_tool, p in parts]
            async for chunk in super().stream(messages, *args, **options):
                yield chunk
        agent.messages[-1]["content"] = messages[-1]["content"]  # `messages` is only a copy.


@tool(description="Deploy the site.")
def deploy() -> str:
    aware.emit(events.Interrupt(id="errors", text="errors rose after the deploy"))
    aware.flush()  # Only so that the very next call is sure to see it.
    return "deployed"


agent = Agent(AwareModel(model_id=os.environ["MODEL"], max_tokens=1024), tools=[deploy])
with Awareness(".") as aware:
    agent("Deploy the site.")
    agent("Is all well?")

"""Two turns of an OpenAI Agents SDK agent on a scripted model, and what that model received."""

from agents import Agent, SQLiteSession, set_tracing_disabled
from agents.testing import ScriptedModel, assistant_message

from ambient_awareness import Awareness, events
from ambient_awareness.integrations.openai_agents import AwarenessRunner

set_tracing_disabled(True)
model = ScriptedModel([[assistant_message("Noted.", item_id=name)] for name in ("one", "two")])
agent, session = Agent("Assistant", model=model), SQLiteSession("chat")

with Awareness() as aware:
    Runner = AwarenessRunner(aware)

    Runner.run_sync(agent, "How is the machine?", session=session)
    aware.emit(events.Scheduler(iteration=1, active=3))
    aware.flush()
    Runner.run_sync(agent, "And now?", session=session)

session.close()
for item in model.calls[-1].input:
    if item["role"] == "user":
        content = item["content"]
        print(content if isinstance(content, str) else "\n".join(part["text"] for part in content))

"""Two turns of a Pydantic AI agent. The model is a stand-in that prints what it receives."""

from pydantic_ai import Agent
from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart, UserPromptPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

from ambient_awareness import Awareness, events
from ambient_awareness.integrations.pydantic_ai import AwarenessCapability


def model(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    for part in messages[-1].parts:
        if isinstance(part, UserPromptPart):
            for piece in [part.content] if isinstance(part.content, str) else part.content:
                print(piece)
    return ModelResponse([TextPart("Noted.")])


with Awareness() as aware:
    agent = Agent(FunctionModel(model), capabilities=[AwarenessCapability(aware)])

    first = agent.run_sync("How is the machine?")
    aware.emit(events.Scheduler(iteration=1, active=3))
    aware.flush()
    agent.run_sync("And now?", message_history=first.all_messages())

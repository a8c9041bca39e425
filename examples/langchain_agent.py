"""A LangChain agent that knows what is going on. Put your own model in place of `Echo`."""

from langchain.agents import create_agent
from langchain_core.language_models import SimpleChatModel

from ambient_awareness import Awareness
from ambient_awareness.integrations.langchain import AwarenessMiddleware


class Echo(SimpleChatModel):
    """Answers with the last thing that it was sent."""

    _llm_type = "echo"

    def _call(self, messages, stop=None, run_manager=None, **options):
        return messages[-1].text


with Awareness(".") as aware:
    agent = create_agent(Echo(), middleware=[AwarenessMiddleware(aware)])
    result = agent.invoke({"messages": [("user", "What is going on?")]})
    print(result["messages"][-1].text)

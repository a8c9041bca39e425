"""A history in the shape of OpenAI's chat API, which keeps what each call added to it."""

import copy

from ambient_awareness.conversation.messages import blocks_of


class Chat:
    def __init__(self, aware, **options):
        self.aware, self.options = aware, options
        self.messages, self.requests = [], []

    def say(self, text="hello", **options):
        return self.call({"role": "user", "content": text}, **options)

    def use_a_tool(self, result="done", **options):
        return self.call({"role": "tool", "tool_call_id": "1", "content": result}, **options)

    def call(self, message, *, fails=False, **options):
        """The context that the model was sent with this message, or ""."""
        self.messages.append(message)
        try:
            with self.aware.inject(self.messages, **self.options | options):
                self.requests.append(copy.deepcopy(self.messages))
                if fails:
                    raise ConnectionError
        except ConnectionError:
            assert self.messages.pop() == message
        else:
            self.messages.append({"role": "assistant", "content": "ok"})
        blocks = blocks_of(self.requests[-1][-1])
        return "\n".join(blocks[-1].split("\n")[1:-2]) if blocks else ""

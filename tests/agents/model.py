"""A mock model that speaks Anthropic's, OpenAI's and Google's streaming APIs, from a script."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Use:
    """The model calls a tool. A `str` as `input` is for a tool that takes free text."""

    name: str
    input: dict | str = field(default_factory=dict)
    namespace: str | None = None
    tokens: int = 10  # How full the model says that its context is.


class Full(str):
    """A reply with which the model says that its context is full."""

    tokens = 990_000


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the next step of `script`, or with "Done.".

    A step is a text, a `Use`, or a function of the request that returns one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.summary = "A summary."
        self.requests = []
        self.faults = []
        self.count = 0
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def step_for(self, request):
        self.count += 1
        # One with no tools asks for a title or a summary. Codex has its tools in the input.
        if not (request.get("tools") or request.get("input", [{}])[0].get("tools")):
            return self.summary
        self.requests.append(request)
        step = self.script.pop(0) if self.script else "Done."
        try:
            return step(request) if callable(step) else step
        except Exception as fault:
            self.faults.append(fault)
            return "Done."


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        speak = next((api for end, api in APIS.items() if path.endswith(end)), None)
        if speak is None:
            self.send_error(404)
            return
        step = self.server.step_for(request)
        events = speak(step, f"call_{self.server.count}", getattr(step, "tokens", 10))
        if path.endswith(":generateContent"):
            kind, body = "application/json", json.dumps(events[0])
        else:
            kind, body = "text/event-stream", "".join(map(server_sent, events))
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def anthropic(step, id, tokens):
    if isinstance(step, Use):
        block = {"type": "tool_use", "id": id, "name": step.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.input)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    usage = {"input_tokens": tokens, "output_tokens": 1}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "mock"}
    stop = {"stop_reason": "tool_use" if isinstance(step, Use) else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def openai(step, id, tokens):
    if not isinstance(step, Use):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content}
    elif isinstance(step.input, str):
        item = {"type": "custom_tool_call", "call_id": id, "name": step.name, "input": step.input}
    else:
        item = {"type": "function_call", "call_id": id, "name": step.name}
        item |= {"arguments": json.dumps(step.input), "namespace": step.namespace}
    usage = {"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    ]


def openai_chat(step, id, tokens):
    delta, reason = {"content": step}, "stop"
    if isinstance(step, Use):
        function = {"name": step.name, "arguments": json.dumps(step.input)}
        call = {"index": 0, "id": id, "type": "function", "function": function}
        if isinstance(step.input, str):
            custom = {"name": step.name, "input": step.input}
            call = {"index": 0, "id": id, "type": "custom", "custom": custom}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    usage = {"prompt_tokens": tokens, "completion_tokens": 1, "total_tokens": tokens + 1}
    chunk = {"id": id, "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    return [
        chunk | {"choices": [{"index": 0, "delta": {"role": "assistant"} | delta}]},
        chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage},
    ]


def google(step, id, tokens):
    is_use = isinstance(step, Use)
    part = {"functionCall": {"name": step.name, "args": step.input}} if is_use else {"text": step}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": tokens, "candidatesTokenCount": 1, "totalTokenCount": tokens + 1}
    return [{"candidates": [candidate], "usageMetadata": usage}]


APIS = {
    "/v1/messages": anthropic,
    "/v1/responses": openai,
    "/v1/chat/completions": openai_chat,
    ":streamGenerateContent": google,
    ":generateContent": google,
}

"""Read the briefing from `ambient mcp` with the MCP SDK's client. Needs the `mcp` extra."""

import asyncio
import sys
import tempfile

from mcp import Client, StdioServerParameters, stdio_client


async def main(store: str) -> None:
    # The same as the command `ambient mcp`, which may not be on the PATH.
    words = ["-c", "from ambient_awareness.cli import main; main()", "mcp", "--store", store]
    server = StdioServerParameters(command=sys.executable, args=words)
    async with Client(stdio_client(server)) as client:
        print("Tools:", ", ".join(tool.name for tool in (await client.list_tools()).tools))
        for content in (await client.read_resource("ambient://briefing")).contents:
            print(getattr(content, "text", ""))


with tempfile.TemporaryDirectory() as folder:
    asyncio.run(main(folder))

"""An agent that sleeps until an alert escalates. Call your own model in `agent`."""

import asyncio

from ambient_awareness import Awareness, events


async def agent(prompt):
    print(prompt)


async def main():
    # An alert escalates at the third tick. Short ticks keep this example quick.
    async with Awareness(config={"sources": [], "tick_seconds": 1}) as aware:
        escalations = aware.stream(events.AlertEscalated)
        aware.emit({"kind": "problem", "key": "db", "text": "db is down", "severity": "critical"})
        async for alert in escalations:
            # Nobody is reading, so the user's news stays unread.
            async with aware.turn(f"{alert.key} escalated", human=False) as turn:
                await agent(f"An alert escalated. What should be done?\n{turn.context}")
            break  # A real agent would go on listening.


asyncio.run(main())

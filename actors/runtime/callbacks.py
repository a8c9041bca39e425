"""Running a host's function, `def` or `async def`, from one of the library's threads."""

import inspect
import sys
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ambient_awareness.events.annotations import signature_of

if TYPE_CHECKING:
    import asyncio

_CHECK_EVERY = 0.2


def running_loop() -> "asyncio.AbstractEventLoop | None":
    """Without importing asyncio for a host that does not use it."""
    with suppress(KeyError, AttributeError, RuntimeError):
        loop: asyncio.AbstractEventLoop = sys.modules["asyncio"].get_running_loop()
        return loop
    return None


class Callback:
    """An async one runs on the loop that was running when it was registered.

    With none, or once that has ended, it gets a loop of its own, so that one callback that
    blocks holds up no other.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"expected a function, not {type(function).__name__}")
        self.name: str = getattr(function, "__name__", type(function).__name__)
        self.function = function
        self._host_loop = running_loop()
        self._is_async = inspect.iscoroutinefunction(function)
        self._own: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None
        self._lock = threading.Lock()

    @property
    def needs_caller(self) -> bool:
        """Whether it runs on this thread's event loop, so that waiting for it would be in vain."""
        return self._is_async and self._host_loop is not None and self._host_loop is running_loop()

    def arguments(self, given: object) -> tuple[object, ...]:
        """`given`, or nothing for a function that takes no argument."""
        try:
            signature_of(self.function).bind(None)
        except TypeError:
            return ()
        except ValueError:  # A built-in with no signature.
            pass
        return (given,)

    def __call__(self, *args: object, given_up: Callable[[], bool] = bool) -> Any:
        """Block until it returns or raises. A coroutine is cancelled once `given_up()`."""
        result = self.function(*args)
        if not inspect.isawaitable(result):
            return result
        self._is_async = True
        return self._await(result, given_up)

    def _await(self, awaitable: Awaitable[Any], given_up: Callable[[], bool]) -> Any:
        import asyncio
        from concurrent.futures import wait

        async def outcome() -> tuple[Any, BaseException | None]:
            try:
                return await awaitable, None
            except BaseException as error:  # `SystemExit` in a task would end the host's loop.
                return None, error

        loop = self._loop()
        future = asyncio.run_coroutine_threadsafe(outcome(), loop)
        while not wait([future], _CHECK_EVERY).done:
            if given_up() or loop.is_closed():
                with suppress(RuntimeError):
                    future.cancel()
                raise asyncio.CancelledError
        value, error = future.result()
        if error:
            raise error
        return value

    def _loop(self) -> "asyncio.AbstractEventLoop":
        import asyncio

        if self._host_loop and self._host_loop.is_running():
            return self._host_loop
        with self._lock:
            if self._own is None:
                loop = asyncio.new_event_loop()
                thread = threading.Thread(
                    target=_run, args=[loop], name="ambient loop", daemon=True
                )
                try:
                    thread.start()
                except RuntimeError:
                    loop.close()
                    raise
                self._own = loop, thread
            return self._own[0]

    def close(self) -> None:
        """End its own loop, if it has one. A later call starts another."""
        with self._lock:
            own, self._own = self._own, None
        if own:
            loop, thread = own
            loop.call_soon_threadsafe(loop.stop)
            if thread is not threading.current_thread():
                thread.join(_CHECK_EVERY)


def _run(loop: "asyncio.AbstractEventLoop") -> None:
    import asyncio

    # Leaving the runner cancels what is still running, and closes the loop.
    with asyncio.Runner(loop_factory=lambda: loop):
        while True:
            with suppress(SystemExit, KeyboardInterrupt):  # From a task that a callback started.
                return loop.run_forever()

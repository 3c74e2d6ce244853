"""Slowing those who guess the token, without ever refusing the right one."""

import asyncio
import math
import time

DELAY = 1.0  # seconds
_MEMORY = 60.0  # seconds for which a wrong token is remembered
_MOST_KNOWN = 10_000


class Guesses:
    """If only wrong tokens waited, a guesser would hang up on each reply that did not come at once.

    So after a wrong token the right one waits too, but only the first time that it comes from an address.
    """

    def __init__(self) -> None:
        self._last_wrong = -math.inf
        self._known: set[str] = set()

    async def slow(self, address: str, is_right: bool) -> None:
        now = time.monotonic()
        if not is_right:
            self._last_wrong = now
            await asyncio.sleep(DELAY)
        elif address not in self._known:
            if now - self._last_wrong < _MEMORY:
                await asyncio.sleep(DELAY)
            if len(self._known) >= _MOST_KNOWN:
                self._known.pop()
            self._known.add(address)

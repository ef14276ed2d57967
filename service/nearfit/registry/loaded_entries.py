"""The tables and models that are in memory, and the order in which they make room."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Any


@dataclass
class _Entry:
    value: Any
    size: int
    # Where it waits to be unloaded, or None while work is using it.
    queue: "OrderedDict[str, _Entry] | None" = None
    n_users: int = 0


class LoadedEntries:
    """By file name. `get` needs no lock, and its owner's lock guards the rest."""

    def __init__(self) -> None:
        self.n_bytes = 0
        # Of those, the bytes that could be unloaded.
        self.spare_bytes = self.live_bytes = 0
        self._entries: dict[str, _Entry] = {}
        self._live_keys: set[str] = set()
        # The least recently used come first.
        self._spare: OrderedDict[str, _Entry] = OrderedDict()
        self._live: OrderedDict[str, _Entry] = OrderedDict()

    def get(self, key: str) -> Any:
        if (entry := self._entries.get(key)) is None:
            return None
        try:
            if (queue := entry.queue) is not None:
                queue.move_to_end(key)
        except KeyError:  # Another thread has just moved it.
            pass
        return entry.value

    def names(self) -> list[str]:
        return list(self._entries)

    def put(self, key: str, value: Any, size: int) -> None:
        self.drop(key)
        self._entries[key] = entry = _Entry(value, size)
        self.n_bytes += size
        self._enqueue(key, entry)

    def drop(self, key: str) -> None:
        """What is in use goes on counting until it is let go."""
        if (entry := self._entries.pop(key, None)) and not entry.n_users:
            self._dequeue(key, entry)
            self.n_bytes -= entry.size

    def set_live(self, key: str, is_live: bool) -> None:
        (self._live_keys.add if is_live else self._live_keys.discard)(key)
        if (entry := self._entries.get(key)) and not entry.n_users:
            self._dequeue(key, entry)
            self._enqueue(key, entry)

    def use(self, key: str) -> _Entry | None:
        """Unloading it would free nothing now, so it stays until `let_go`."""
        if entry := self._entries.get(key):
            self._dequeue(key, entry)
            entry.n_users += 1
        return entry

    def let_go(self, key: str, entry: _Entry) -> None:
        entry.n_users -= 1
        if entry.n_users:
            return
        if self._entries.get(key) is entry:
            self._enqueue(key, entry)
        else:
            self.n_bytes -= entry.size

    def shrink_to(self, n_bytes: int, live_too: bool = True) -> None:
        """As far as it can."""
        for queue in (self._spare, self._live) if live_too else (self._spare,):
            while queue and self.n_bytes > n_bytes:
                self.drop(queue.popitem(last=False)[0])

    def _enqueue(self, key: str, entry: _Entry) -> None:
        entry.queue = queue = self._live if key in self._live_keys else self._spare
        queue[key] = entry
        self._count(queue, entry.size)

    def _dequeue(self, key: str, entry: _Entry) -> None:
        if entry.queue is not None:
            entry.queue.pop(key, None)
            self._count(entry.queue, -entry.size)
            entry.queue = None

    def _count(self, queue: object, change: int) -> None:
        if queue is self._live:
            self.live_bytes += change
        else:
            self.spare_bytes += change

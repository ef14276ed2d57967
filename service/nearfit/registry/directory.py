"""Where each model's files are, kept in memory so that a prediction makes no query."""

import threading
from collections import defaultdict

from nearfit.registry.memory_budget import Memory
from nearfit.store import models as records
from nearfit.store.catalogue import Catalogue, generation_of
from nearfit.store.leases import in_catalogue
from nearfit.store.models import Location

NEVER = -1


class Directory:
    """Catching up costs what has changed, however many models are stored."""

    def __init__(self, catalogue: Catalogue, memory: Memory) -> None:
        self._catalogue, self._memory = catalogue, memory
        # By reference. Read without a lock; the lock keeps an old reading from replacing a newer.
        self.locations: dict[str, Location] = {}
        self._references: defaultdict[str, set[str]] = defaultdict(set)
        self._generation = NEVER
        self._lock = threading.Lock()

    def live(self) -> list[Location]:
        with self._lock:
            return [place for key, place in self.locations.items() if key == place.name]

    def locate(self, reference: str, name: str, version: int | None) -> Location:
        with self._lock, self._catalogue.reading() as connection:
            location = records.locate(connection, name, version)
            self._enter(reference, location)
        return location

    def refresh(self) -> None:
        """Follow the live versions, and unload the deleted."""
        with self._lock, self._catalogue.reading() as connection:
            generation = generation_of(connection)
            changed: dict[str, Location | None] = {}
            if generation < self._generation:  # The database has gone back to a backup.
                changed, self._generation = dict.fromkeys(self._references), NEVER
            changed |= records.changed_since(connection, self._generation)
            known = {key: self.locations[key] for name in changed for key in self._references[name]}
            kept = in_catalogue(connection, [place.facts.name for place in known.values()])
            for name, live in changed.items():
                if live is not None:
                    self._enter(f"{name}@{live.version}", live)
                    self._enter(name, live)
            for key, place in known.items():
                is_stale = key == place.name or place.facts.name not in kept
                if is_stale and self.locations[key] is place:
                    self._remove(key)
            self._memory.drop({place.facts.name for place in known.values()} - kept)
            for name in changed:
                if not self._references[name]:
                    del self._references[name]
            self._generation = generation

    def _enter(self, reference: str, location: Location) -> None:
        """One assignment moves a name, so a prediction sees the old version or the new."""
        if reference == location.name:
            if before := self.locations.get(reference):
                self._memory.set_live(before.facts.name, False)
            self._memory.set_live(location.facts.name, True)
        self.locations[reference] = location
        self._references[location.name].add(reference)

    def _remove(self, reference: str) -> None:
        location = self.locations.pop(reference)
        self._references[location.name].discard(reference)
        if reference == location.name:
            self._memory.set_live(location.facts.name, False)

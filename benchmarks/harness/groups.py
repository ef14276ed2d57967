"""Finding the benchmarks: every function marked `@benchmark` in a module of `benchmarks`."""

import pkgutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import benchmarks
from benchmarks.harness.rows import Row

Rows = Callable[..., Iterable[Row]]


@dataclass(frozen=True)
class Group:
    name: str  # module.function
    section: str
    rows: Rows
    cases: Sequence[tuple[Any, ...]]


def benchmark(section: str, cases: Sequence[tuple[Any, ...]] = ((),)) -> Callable[[Rows], Group]:
    """The function is called with each of `cases`. One that fails does not stop the next."""

    def declare(rows: Rows) -> Group:
        name = f"{rows.__module__.removeprefix('benchmarks.')}.{rows.__name__}"
        return Group(name, section, rows, cases)

    return declare


def module_names() -> list[str]:
    found = pkgutil.iter_modules(benchmarks.__path__)
    # The peer's server is the one module that imports a peer at its top.
    return [each.name for each in found if each.name not in {"__main__", "harness", "peer_server"}]


def groups_in(module_name: str) -> Iterator[Group]:
    for value in vars(import_module(f"benchmarks.{module_name}")).values():
        if isinstance(value, Group) and value.name.partition(".")[0] == module_name:
            yield value

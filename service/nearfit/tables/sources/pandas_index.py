"""An index of evenly spaced numbers, which pandas saves in its metadata and not as a column."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from nearfit.tables.names import Names, tidy
from nearfit.tables.sources.cells import Source
from nearfit_core.base.errors import Notice, count_of, quote

_LISTED = re.compile(rb'"index_columns":\s*(\[.{0,10000})', re.DOTALL)


@dataclass(frozen=True)
class PandasIndex:
    header: list[str]  # The file's columns, and then the index.
    ranges: dict[int, range] = field(default_factory=dict)  # By position in `header`.
    notices: list[Notice] = field(default_factory=list)


def pandas_index(source: Source, metadata: bytes, names: Sequence[str], n_rows: int) -> PandasIndex:
    """Other programs copy the metadata as they filter or join tables, so it may be stale."""
    index, expected = PandasIndex(list(names)), source.expected
    wanted = Names([*expected.names, *expected.optional])
    for name, values in _named_ranges(metadata) if names else ():
        if name in map(tidy, index.header) or (expected.names and not wanted.find(name)):
            continue
        if len(values) == n_rows:
            index.ranges[len(index.header)] = values
            index.header.append(name)
            source.limits.check_size(8 * n_rows * len(index.header), "Expanded, the table")
        else:
            detail = (
                f"The pandas index {quote(name)} is left out: it has "
                f"{count_of(len(values), 'value')} for {count_of(n_rows, 'row')}. "
                "To keep it, call reset_index() before saving."
            )
            index.notices.append(Notice("index_lost", detail))
    return index


def _named_ranges(metadata: bytes) -> Iterator[tuple[str, range]]:
    """Metadata that pandas could not have written names none."""
    if not (found := _LISTED.search(metadata)):
        return
    with suppress(ValueError, TypeError, KeyError, OverflowError, RecursionError):
        for level in json.JSONDecoder().raw_decode(found[1].decode(errors="replace"))[0]:
            if type(level) is dict and level["kind"] == "range" and level["name"] is not None:
                values = range(level["start"], level["stop"], level["step"])
                name = tidy(str(level["name"])).encode(errors="replace").decode()
                if name and max(map(abs, (values.start, values.stop, values.step))) < 2**62:
                    yield name, values

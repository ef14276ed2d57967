"""A dataset as the core reads it: in chunks, from memory or one at a time from its files."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from nearfit.registry.memory_budget import Reserve
from nearfit.store.datasets import Part
from nearfit.store.files import Files
from nearfit.store.formats import decode_table
from nearfit.tables import Description, conform, to_core
from nearfit.tables.strays import without_strays
from nearfit_core.base.errors import OutOfRoom
from nearfit_core.base.parallel import reduce_in_order
from nearfit_core.design.frame import ColumnType, Frame, Summary

# No part is much larger than this in memory, and small parts are read together up to it.
CHUNK_BYTES = 32 * 2**20


@dataclass(frozen=True)
class Chunk:
    """Consecutive parts. It pickles, so that a cluster's worker can read it."""

    dataset: str
    description: Description
    parts: Sequence[Part]
    source: Files | Sequence[pl.DataFrame]

    @property
    def first_row(self) -> int:
        return self.parts[0].first_row

    @property
    def n_rows(self) -> int:
        return sum(part.n_rows for part in self.parts)

    def read(self, columns: Sequence[str] | None = None) -> pl.DataFrame:
        if isinstance(source := self.source, Files):
            frames = [read_part(source, self.dataset, part, columns) for part in self.parts]
        else:
            frames = [frame if columns is None else frame[list(columns)] for frame in source]
        return pl.concat([conform(frame, self.description) for frame in frames], rechunk=False)


def read_part(
    files: Files, dataset: str, part: Part, columns: Sequence[str] | None = None
) -> pl.DataFrame:
    frame = decode_table(files.read(part.file, f"The dataset '{dataset}'"))
    return frame if columns is None else frame[list(columns)]


def group_parts(parts: Sequence[Part]) -> list[slice]:
    starts, size = [0], 0
    for index, part in enumerate(parts):
        if size and size + part.memory_bytes > CHUNK_BYTES:
            starts.append(index)
            size = 0
        size += part.memory_bytes
    return [slice(a, b) for a, b in zip(starts, [*starts[1:], len(parts)], strict=True)]


@dataclass(frozen=True)
class Selection:
    """The columns that a fit reads, and those of them that need exact levels."""

    columns: Sequence[str]
    as_levels: Collection[str]
    # Columns of text to read as this type, with their stray cells missing.
    mixed: Mapping[str, ColumnType] = field(default_factory=dict)
    level_bytes: int = 0  # What all the levels will take.

    def frame(self, chunk: Chunk) -> Frame:
        return self.convert(chunk.read(self.columns), chunk.description, chunk.first_row)

    def convert(self, table: pl.DataFrame, description: Description, first_row: int = 0) -> Frame:
        table = table[list(self.columns)].with_columns(
            without_strays(table[name], kind, description.read_as)
            for name, kind in self.mixed.items()
        )
        return to_core(table, self.as_levels, first_row)


class ChunkParts:
    """The core's `Parts` on this machine."""

    def __init__(self, chunks: Sequence[Chunk], selection: Selection, reserve: Reserve) -> None:
        self._chunks, self._selection, self._reserve = chunks, selection, reserve
        self._converted: dict[int, Frame] = {}
        self._whole: Frame | None = None
        reserve(selection.level_bytes)

    def reduce(
        self, summarise: Callable[[Frame], Summary], merge: Callable[[Summary, Summary], Summary]
    ) -> Summary:
        indices = range(len(self._chunks))
        return reduce_in_order(lambda i: self._frame(i).reduce(summarise, merge), merge, indices)

    def whole(self, purpose: str) -> Frame:
        if len(self._chunks) == 1:
            return self._frame(0)
        if self._whole is None:
            table = read_whole(self._chunks, self._selection.columns, self._reserve_more, purpose)
            self._whole = self._selection.convert(table, self._chunks[0].description)
        return self._whole

    def _reserve_more(self, n_bytes: int) -> None:
        self._reserve(self._selection.level_bytes + n_bytes)

    def _frame(self, index: int) -> Frame:
        if index in self._converted:
            return self._converted[index]
        chunk = self._chunks[index]
        frame = self._selection.frame(chunk)
        # What is in memory anyway is converted once; what streams is let go after each pass.
        if len(self._chunks) == 1 or not isinstance(chunk.source, Files):
            self._converted[index] = frame
        return frame


def read_whole(
    chunks: Sequence[Chunk], columns: Sequence[str], reserve: Reserve, purpose: str
) -> pl.DataFrame:
    n_rows = sum(chunk.n_rows for chunk in chunks)
    copies = 2 if isinstance(chunks[0].source, Files) else 1
    try:
        reserve(copies * 8 * n_rows * len(columns))
    except OutOfRoom as refusal:
        detail = (
            f"All {n_rows:,} rows of '{chunks[0].dataset}' must be in memory at once for "
            f"{purpose}. {refusal.detail} Least squares and ridge read any table in parts."
        )
        raise OutOfRoom(refusal.code, detail, **refusal.facts) from None
    return pl.concat([chunk.read(columns) for chunk in chunks], rechunk=False)

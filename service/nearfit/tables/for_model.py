"""Rows to predict, where the model's types rule and a cell that does not fit is only marked."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearfit.tables.frames import core_column
from nearfit.tables.names import Names
from nearfit.tables.options import ReadOptions, TableLimits
from nearfit.tables.sources import read_cells
from nearfit.tables.sources.cells import Cells, Expected, RawColumn
from nearfit.tables.sources.typed import simplified
from nearfit.tables.values.casting import NOUNS, cast_readings, fits, type_of, without_missing
from nearfit.tables.values.columns import unread_text
from nearfit.tables.values.conventions import Conventions
from nearfit.tables.values.readings import Readings, clean_text, read_columns
from nearfit.tables.values.spellings import has_native_fractions
from nearfit_core.base.errors import Notice, quote
from nearfit_core.design.frame import BadCells, Column, ColumnType, Frame
from nearfit_core.design.signature import Feature


def read_for_model(
    data: bytes,
    options: ReadOptions,
    limits: TableLimits,
    features: Sequence[Feature],
    read_as: Mapping[str, Any],
    keep: Sequence[str] = (),
    optional: Sequence[Feature] = (),
) -> tuple[Frame, list[Notice], dict[str, pl.Series | list[Any]]]:
    """The frame has the `optional` features that the table has. Columns to `keep` come as sent."""
    options, known = options.checked(), Names(f.name for f in (*features, *optional))
    kept = {name: found[0] if (found := known.find(name)) else name for name in keep}
    names = list(dict.fromkeys([*(feature.name for feature in features), *kept.values()]))
    as_text = [*(feature.name for feature in features if feature.type == "text"), *kept.values()]
    spare = [feature.name for feature in optional if feature.name not in names]
    expected = Expected(names, as_text, True, read_as.get("decimal"), spare)
    cells = read_cells(data, options, limits, expected)
    features = [*features, *(feature for feature in optional if feature.name in cells.columns)]
    frame = Frame(model_columns(cells, options, features, read_as), empty_rows=cells.empty_rows)
    as_sent = {name: cells.columns[key].as_sent() for name, key in kept.items()}
    return frame, cells.notices + _lost_spellings(cells, features), as_sent


def dataset_for_model(
    frame: pl.DataFrame, features: Sequence[Feature], read_as: Mapping[str, Any], first_row: int = 0
) -> tuple[Frame, list[Notice]]:
    """Rows in `Column.bad` count from the start of `frame`."""
    names = list(dict.fromkeys(feature.name for feature in features))
    stored, notices = Names(frame.columns).require(names, "The dataset")
    cells = Cells(
        {n: RawColumn(frame.get_column(key)) for n, key in zip(names, stored, strict=True)}
    )
    columns = model_columns(cells, ReadOptions(), features, read_as)
    return Frame(columns, first_row), notices + _lost_spellings(cells, features)


def arrays_for_model(
    columns: Sequence[pl.Series], features: Sequence[Feature], read_as: Mapping[str, Any]
) -> tuple[Frame, list[Notice]]:
    """A column for each feature, of any of Arrow's types."""
    named = {f.name: simplified(f.name, c) for f, c in zip(features, columns, strict=True)}
    return dataset_for_model(pl.DataFrame(named), features, read_as)


def model_columns(
    cells: Cells, options: ReadOptions, features: Sequence[Feature], read_as: Mapping[str, Any]
) -> dict[str, Column]:
    conventions = Conventions(options, cells.read_as, read_as)
    missing, columns, unread = conventions.missing, {}, []
    for feature in features:
        raw = cells.columns[feature.name]
        if feature.type == "text":
            column = core_column(clean_text(unread_text(raw, missing)[0], missing))
            is_typed = type_of(raw.cells) != "text"
            columns[feature.name] = _as_trained(feature, column) if is_typed else column
        elif fits(raw.cells, _read_type(feature)):
            columns[feature.name] = _column(feature, without_missing(raw.cells, missing))
        else:
            unread.append(feature)
    texts = [unread_text(cells.columns[feature.name], missing) for feature in unread]
    read = list(zip(unread, read_columns(texts, missing), strict=True))
    for feature, readings in read:
        if convention := conventions.of_type(feature.type):
            convention.observe(readings)
    for feature, readings in read:
        columns[feature.name] = _read_column(feature, readings, conventions)
    return {feature.name: columns[feature.name] for feature in features}


def misfit(feature: Feature) -> str:
    """A `BadCells.reason`."""
    example = " such as 2026-12-31" if feature.type == "date" else ""
    return f"is not {NOUNS[_read_type(feature)]}{example}"


def _read_type(feature: Feature) -> ColumnType:
    """That training saw only whole numbers does not forbid 2.5."""
    return "number" if feature.type == "integer" else feature.type


def _column(feature: Feature, values: pl.Series) -> Column:
    """A category of dates has ISO text for levels, or else days, which the core matches."""
    levels = feature.levels or ()
    by_days = feature.type == "date" and not any(isinstance(level, str) for level in levels)
    return core_column(values, bool(levels) and not by_days)


def _lost_spellings(cells: Cells, features: Sequence[Feature]) -> list[Notice]:
    def has_floats(raw: RawColumn) -> bool:
        if type_of(raw.cells) == "number":
            return raw.cells.is_not_nan().any()
        return has_native_fractions(raw.cells, raw.native)

    texts = (feature.name for feature in features if feature.type == "text")
    return [sent_as_numbers(name) for name in texts if has_floats(cells.columns[name])]


def sent_as_numbers(name: str) -> Notice:
    """The number 3.1 may have been 3.10, which is another level to a model that read text."""
    detail = (
        f"The model tells the values of {quote(name)} apart by their spelling, but here they are "
        "numbers, in which 3.1 and 3.10 are one. Send them as text, or upload with "
        f"type={name[:80]}:text."
    )
    return Notice("spelling_lost", detail, name)


def _as_trained(feature: Feature, column: Column) -> Column:
    """Numbers lose their spelling, so 3 also finds the level '3.0' and 1.5 finds '1.50'."""
    spellings: dict[float, list[str]] = {}
    for level in feature.lookup.exact:
        if level.lstrip("-").replace(".", "", 1).isdecimal() and "." in level:
            spellings.setdefault(float(level), []).append(level)

    def respell(label: str) -> str:
        if label in feature.lookup.exact or not label.lstrip("-").replace(".", "", 1).isdecimal():
            return label
        found = spellings.get(float(label), [])
        return found[0] if len(found) == 1 else label

    return replace(column, levels=tuple(respell(str(label)) for label in column.levels or ()))


def _read_column(feature: Feature, readings: Readings, conventions: Conventions) -> Column:
    """A cell that only one convention can read is read by it, whatever the other rows say."""
    kind, choice = _read_type(feature), np.zeros(len(readings.kinds), dtype=bool)
    unsettled = choice.copy()
    if convention := conventions.of_type(kind):
        doubtful, usual = (
            readings.among(*convention.doubtful),
            conventions.fallback(convention, readings),
        )
        if convention.given:
            choice[:] = usual
        else:
            choice = readings.among(convention.proofs[1]) | (doubtful & bool(usual))
            # The rest of the batch must not change what a cell would mean alone.
            if usual is None or convention.learnt not in (None, convention.choices[usual]):
                unsettled = doubtful
    cast = cast_readings(readings, kind, choice)
    if feature.type == "integer" and feature.levels:
        exact = cast_readings(readings, "integer", choice)
        cast = exact if len(exact.strays) == len(cast.strays) else cast
    column = _column(feature, without_missing(cast.values, conventions.missing))
    if not len(rows := np.union1d(cast.strays, np.flatnonzero(unsettled))):
        return column
    reason = convention.question if convention and unsettled[rows[0]] else misfit(feature)
    bad = BadCells(rows, readings.text[int(rows[0])], reason, bool(unsettled.any()))
    return with_bad_cells(column, bad)


def with_bad_cells(column: Column, bad: BadCells) -> Column:
    values = column.values.copy()
    values[bad.rows] = np.nan
    if (earlier := column.bad) is not None:
        first = min(earlier, bad, key=lambda cells: int(cells.rows[0]))
        is_in_doubt = earlier.is_in_doubt or bad.is_in_doubt
        bad = replace(first, rows=np.union1d(earlier.rows, bad.rows), is_in_doubt=is_in_doubt)
    return replace(column, values=values, bad=bad)

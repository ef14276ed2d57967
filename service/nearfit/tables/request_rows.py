"""The `rows` of a JSON predict request. JSON has types of its own, and they must be right."""

import re
import struct
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, starmap
from types import NoneType
from typing import Any

import numpy as np

from nearfit.strict_json import dump_json
from nearfit.tables.for_model import misfit, model_columns, sent_as_numbers, with_bad_cells
from nearfit.tables.names import tidy
from nearfit.tables.options import ReadOptions
from nearfit.tables.sources.cells import Cells
from nearfit.tables.sources.json_text import pick, raw_column
from nearfit.tables.values.casting import numbers_among
from nearfit.tables.values.dates import MICROS_A_DAY
from nearfit_core.base.errors import Notice
from nearfit_core.design.frame import BadCells, Column, Frame, label_text
from nearfit_core.design.signature import Feature

_ISO_DATE = re.compile(r"(?!0000)\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d)?", re.ASCII)
_NUMBERS, _SCALARS = {int, float, NoneType}, {int, float, bool, str, NoneType}


def rows_for_model(
    rows: list[Any], features: Sequence[Feature], read_as: Mapping[str, Any], first_row: int = 0
) -> tuple[Frame, list[Notice]]:
    """Each row is an object, or a list in the order of `features`.

    A refusal numbers the rows from `first_row`. Those in `Column.bad` count from 0.
    """
    if not read_as.get("missing") and (frame := _plain_numbers(rows, features)):
        return frame, []
    names = [feature.name for feature in features]
    sent, notices = pick(rows, names, first_row) if rows else ([[] for _ in names], [])
    columns = {
        feature.name: _column(feature, values, read_as)
        for feature, values in zip(features, sent, strict=True)
    }
    notices += [
        sent_as_numbers(feature.name)
        for feature, values in zip(features, sent, strict=True)
        if feature.type == "text" and float in map(type, values)
    ]
    return Frame(columns), notices


def _is_numeric(feature: Feature) -> bool:
    return feature.type in ("number", "integer") and feature.levels is None


def _plain_numbers(rows: list[Any], features: Sequence[Feature]) -> Frame | None:
    """Lists of numbers for numeric features, converted in the order they lie in memory."""
    are_lists = set(map(type, rows)) == {list} and set(map(len, rows)) == {len(features)}
    if not (are_lists and all(map(_is_numeric, features))):
        return None
    try:
        packed = b"".join(starmap(struct.Struct(f"{len(features)}d").pack, rows))
    except struct.error:  # A null, or no number.
        return None
    matrix = np.frombuffer(packed).reshape(len(rows), -1)
    # true and false were packed as 1 and 0.
    suspects = np.flatnonzero(((matrix == 0) | (matrix == 1)).any(axis=1)).tolist()
    if bool in set(map(type, chain.from_iterable(map(rows.__getitem__, suspects)))):
        return None
    columns = zip(features, matrix.T.copy(), strict=True)
    return Frame({feature.name: Column(feature.type, values) for feature, values in columns})


def _column(feature: Feature, values: Sequence[Any], read_as: Mapping[str, Any]) -> Column:
    kinds = set(map(type, values))
    is_numeric = _is_numeric(feature)
    allowed = _NUMBERS if is_numeric else {str, NoneType} if feature.type == "date" else _SCALARS
    if not kinds <= allowed:
        rows = [row for row, value in enumerate(values) if type(value) not in allowed]
        rest = [value if type(value) in allowed else None for value in values]
        first, reason = values[rows[0]], misfit(feature)
        if is_numeric and isinstance(first, str):
            reason = "is text. Send a JSON number, without quotes, or null"
        bad = BadCells(np.array(rows, dtype=np.int64), first, reason)
        return with_bad_cells(_column(feature, rest, read_as), bad)
    missing = read_as.get("missing", ())
    if is_numeric or (feature.type == "boolean" and kinds <= {bool, NoneType}):
        numbers = np.array(values, dtype=np.float64)
        if is_numeric and missing:
            numbers[np.isin(numbers, numbers_among(missing))] = np.nan
        return Column(feature.type, numbers)
    if feature.type == "text":
        return _text(feature, values, kinds, {word.lower() for word in missing})
    if feature.type == "integer" and kinds == {int} and not missing:
        return _coded(feature, values)
    is_plain_date = feature.type == "date" and feature.levels is None and not missing
    if is_plain_date and kinds == {str} and all(map(_ISO_DATE.fullmatch, values)):
        with suppress(ValueError):
            moments = np.array(values, dtype="datetime64[us]")
            return Column("date", moments.astype(np.float64) / MICROS_A_DAY)
    cells = Cells({feature.name: raw_column(values)})
    return model_columns(cells, ReadOptions(), [feature], read_as)[feature.name]


def _coded(feature: Feature, values: Sequence[Any]) -> Column:
    codes = {value: code for code, value in enumerate(dict.fromkeys(values))}
    coded = np.fromiter(map(codes.__getitem__, values), np.float64, len(values))
    return Column(feature.type, coded, tuple(codes))


def _text(feature: Feature, values: Sequence[Any], kinds: set[type], missing: set[str]) -> Column:
    def spell(value: Any) -> str:
        text = dump_json(value).decode()
        return text if text in feature.lookup.exact else label_text(value)

    if not kinds <= {str, NoneType}:
        values = [v if v is None or type(v) is str else spell(v) for v in values]
    column = _coded(feature, values)
    labels = [tidy(label or "") for label in dict.fromkeys(values)]
    levels = [label for label in dict.fromkeys(labels) if label and label.lower() not in missing]
    codes = {level: code for code, level in enumerate(levels)}
    recoded = np.array([codes.get(label, np.nan) for label in labels], dtype=np.float64)
    return replace(column, values=recoded[column.values.astype(np.int64)], levels=tuple(levels))

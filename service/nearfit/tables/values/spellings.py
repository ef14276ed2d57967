"""How numbers were written. 3.1 and 3.10 are one number, but two versions."""

from collections.abc import Collection

import numpy as np
import polars as pl

from nearfit_core.base.arrays import BoolArray, IntArray
from nearfit_core.base.errors import Notice, quote

MOST_NUMBERED_LEVELS = 50
_ROWS_SAMPLED = 200
LARGEST_EXACT = 2**53  # Up to here, a float holds every whole number.
_CODE_WITH_E = "^[0-9]+[eE][0-9]+$"
# Each distinct cell and its number. Empty where the values are many, or came with no spelling.
Spellings = tuple[tuple[str, float], ...]


def are_few(values: pl.Series) -> bool:
    parts = (values.head(_ROWS_SAMPLED), values)
    return all(part.drop_nulls().n_unique() <= MOST_NUMBERED_LEVELS for part in parts)


def spellings_of(text: pl.Series, values: pl.Series) -> Spellings:
    if not are_few(values):
        return ()
    return tuple(_distinct(text, values).sort("text").iter_rows())


def padded_spellings(values: pl.Series, n_decimals: int) -> Spellings:
    """For cells that end in a zero only to reach `n_decimals`."""
    if not are_few(values):
        return ()
    return tuple(
        (np.format_float_positional(value, min_digits=n_decimals).rstrip("."), value)
        for value in values.drop_nulls().unique().sort().cast(pl.Float64)
    )


def merged_spellings(old: Spellings, new: Spellings) -> Spellings:
    both = tuple(sorted({*old, *new}))
    return both if old and new and len(both) <= 2 * MOST_NUMBERED_LEVELS else ()


def spelled_twice(name: str, text: pl.Series, values: pl.Series) -> list[Notice]:
    if not text.str.contains(f"[.,][0-9]*0$|^0[0-9]|{_CODE_WITH_E}").any():
        return []
    stem = pl.col("text").str.replace("^0+([0-9])", "${1}").str.strip_chars_end("0.,")
    has_e = pl.col("text").str.contains(_CODE_WITH_E).any().over("value")
    cells = _distinct(text, values).with_columns(stem=pl.when(~has_e).then(stem))
    twins = cells.filter(pl.len().over("stem", "value") > 1)
    if twins.is_empty():
        return []
    first, second = twins.sort("value", "text")["text"].head(2)
    detail = (
        f"{quote(name)} is read as numbers, so {quote(first)} and {quote(second)} are one "
        "value. If their spelling matters, as in a version or a code, upload with "
        f"type={name[:80]}:text."
    )
    return [Notice("spelling_lost", detail, name)]


def has_native_fractions(text: pl.Series, native: BoolArray | None) -> bool:
    """Whether a cell such as 3.1 came as a number, and so may have been written 3.10."""
    return native is not None and text.filter(native).str.contains(".", literal=True).any()


def rounded_wholes(text: pl.Series, values: pl.Series) -> IntArray:
    """The rows whose cell is a whole number, and whose float is another."""
    rows = (values.abs() >= LARGEST_EXACT).arg_true()
    digits = text.gather(rows).str.extract(r"^([-+]?[0-9]+)(?:[.,]0*)?$")
    written, kept = (part.cast(pl.Int128, strict=False) for part in (digits, values.gather(rows)))
    is_rounded = digits.is_not_null() & (written != kept).fill_null(True)
    return rows.filter(is_rounded).to_numpy().astype(np.int64)


def twins_among(name: str, spellings: Spellings) -> list[Notice]:
    if len({value for _, value in spellings}) == len(spellings):
        return []
    text, values = zip(*spellings, strict=True)
    return spelled_twice(name, pl.Series(text), pl.Series(values))


def as_levels(values: pl.Series, spellings: Spellings, levels: Collection[str]) -> pl.Series:
    """The numbers as they were written, if each was written one way and that is a level."""
    texts = {value: text for text, value in spellings}
    if not texts or len(texts) < len(spellings) or not all(t in levels for t in texts.values()):
        return values
    return values.replace_strict(texts, default=None, return_dtype=pl.String)


def _distinct(text: pl.Series, values: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"text": text, "value": values}).drop_nulls().unique("text")

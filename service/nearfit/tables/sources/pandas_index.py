"""An index of evenly spaced numbers, which pandas saves in its metadata and not as a column."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress

from nearfit.tables.names import tidy
from nearfit.tables.sources.cells import Source
from nearfit_core.base.errors import Notice, quote

_LISTED = re.compile(rb'"index_columns":\s*(\[.{0,10000})', re.DOTALL)


def lost_index(source: Source, names: Sequence[str], metadata: bytes) -> list[Notice]:
    """It is not restored: other programs copy the metadata as they sort or filter the rows."""
    if source.expected.names or not (found := _LISTED.search(metadata)):
        return []
    with suppress(ValueError, TypeError, KeyError, RecursionError):  # Not as pandas writes it.
        [level] = json.JSONDecoder().raw_decode(found[1].decode(errors="replace"))[0]
        name = tidy(str(level["name"] or "")).encode(errors="replace").decode()
        if name and name not in names and (level["start"], level["step"]) != (0, 1):
            detail = (
                f"The pandas index {quote(name)} is left out, since pandas saved it only as a "
                "range. To keep it, call reset_index() before saving."
            )
            return [Notice("index_lost", detail)]
    return []

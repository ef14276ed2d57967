"""Path and query parameters that several routes take."""

from typing import Annotated

from fastapi import Path, Query
from fastapi.openapi.models import Example

from nearfit.schemas.common import NAME_PATTERN, REFERENCE_PATTERN, Paging


def examples(**values: object) -> dict[str, Example]:
    return {name: Example(value=value) for name, value in values.items()}


DatasetName = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples=examples(homes="homes"))]
ModelName = Annotated[str, Path(pattern=NAME_PATTERN, openapi_examples=examples(price="price"))]
ModelReference = Annotated[
    str,
    Path(
        pattern=REFERENCE_PATTERN,
        description="`price` is the live version, and `price@3` the third.",
        openapi_examples=examples(live="price"),
    ),
]
Page = Annotated[Paging, Query()]

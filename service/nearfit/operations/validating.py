"""Read a table for validation: its folds, and each recipe's own view of its columns."""

from collections.abc import Sequence
from dataclasses import replace

from nearfit.operations.dataset_rows import level_bytes
from nearfit.operations.recipe_builder import NUMERIC, RecipeBuilder
from nearfit.registry.chunks import Selection, read_whole
from nearfit.registry.datasets import OpenDataset
from nearfit.registry.memory_budget import Reserve
from nearfit.schemas import schemes
from nearfit.tables import Description
from nearfit_core.base.errors import InvalidInput, quote
from nearfit_core.design.frame import Column, Frame
from nearfit_core.design.roles import Roles
from nearfit_core.modeling.decision import LossSpec
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.validation.folding import Folding, Scheme


class FoldReader:
    """Checks a scheme's columns at once, and reads no row until asked."""

    def __init__(
        self,
        builder: RecipeBuilder,
        dataset: OpenDataset,
        request: schemes.Scheme,
        loss: LossSpec | None = None,
    ) -> None:
        self._builder, self._dataset = builder, dataset
        weights = None if request.weights is None else builder.find(request.weights)
        self._scheme = Scheme(request.splitter(builder.find), weights, loss)
        column = self._scheme.splitter.column
        self._groups = [column] if column and request.column_role == "group" else []
        if column and request.column_role == "time":
            _check_time(dataset.record.description, column)

    @property
    def set_aside(self) -> list[str]:
        """The columns that are not default features."""
        return self._groups + ([self._scheme.weights] if self._scheme.weights else [])

    def read(
        self, shared: Roles, recipes: Sequence[Recipe], reserve: Reserve
    ) -> tuple[Folding, list[Frame]]:
        """`shared` gives the targets. A column is converted once for each way that it is read."""
        description = self._dataset.record.description
        keys = Selection(self._scheme.columns, self._groups)
        selections = [keys, *map(self._builder.selection, [shared, *(r.roles for r in recipes)])]
        names = list(dict.fromkeys(name for own in selections for name in own.columns))
        levels = sum(level_bytes(name, self._dataset) for name in self._groups)
        levels += max(own.level_bytes for own in selections)
        table = read_whole(self._dataset.chunks, names, lambda n: reserve(n + levels), "validation")
        converted: dict[tuple[str, bool, bool], Column] = {}

        def column(name: str, own: Selection) -> Column:
            way = name, name in own.as_levels, name in own.mixed
            if way not in converted:
                mixed = {name: own.mixed[name]} if name in own.mixed else {}
                alone = replace(own, columns=[name], mixed=mixed)
                converted[way] = alone.convert(table, description).columns[name]
            return converted[way]

        for_keys, targets, *frames = (
            Frame({name: column(name, own) for name in own.columns}) for own in selections
        )
        return Folding.of(targets, shared, self._scheme, for_keys.columns), frames


def _check_time(description: Description, name: str) -> None:
    column = next(column for column in description.columns if column.name == name)
    if column.type not in (*NUMERIC, "date"):
        cause = column.mixed or f"{quote(name)} is {column.type}."
        detail = (
            f"Validating by time needs dates or numbers. {cause} Name another column, or write "
            "its dates as 2026-12-31."
        )
        raise InvalidInput("bad_time_column", detail, column=name)

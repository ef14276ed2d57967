"""From a fit's fields and a table's columns to a recipe: which column plays which part."""

from collections.abc import Sequence

import polars as pl

from nearfit.registry.chunks import Chunk
from nearfit.schemas.fits import Options
from nearfit.tables import ColumnSummary, Description
from nearfit.tables.names import Names
from nearfit_core.base.errors import InvalidInput, Notice, nearest_name, quote
from nearfit_core.base.limits import Limits
from nearfit_core.design.roles import Roles
from nearfit_core.design.signature import Task
from nearfit_core.modeling.recipe import Recipe
from nearfit_core.models.registry import KINDS

NUMERIC = ("number", "integer")
MOST_CLASS_LIKE_VALUES = 20
LEAST_IDENTIFIER_ROWS = 20


class RecipeBuilder:
    """Gives parts to the columns of one table, and keeps the notices that this raises."""

    def __init__(self, description: Description, chunks: Sequence[Chunk] = ()) -> None:
        self.notices: list[Notice] = []
        self._columns = {column.name: column for column in description.columns}
        self._names = Names(self._columns)
        self._n_rows, self._chunks = description.n_rows, chunks

    def find(self, name: str) -> str:
        if (found := self._names.find(name)) is None:
            nearest = nearest_name(name, self._columns)
            detail = f"The dataset has no column {quote(name)}. The nearest is {quote(nearest)}."
            raise InvalidInput("unknown_column", detail, column=name)
        self.notices += [found[1]] if found[1] else []
        return found[0]

    def targets(self, target: str | list[str], options: Options) -> tuple[tuple[str, ...], Task]:
        is_listed = isinstance(target, list)
        names = self._find_each(target if isinstance(target, list) else [target], "target")
        categorical = {self.find(name) for name in options.categorical}
        first = self._columns[names[0]]
        is_category = first.name in categorical or first.type in ("text", "boolean")
        task = options.task or options.only_task
        if task is None:
            task = "classification" if is_category and not is_listed else "regression"
            self._notice_class_like(first, task == "regression" and not is_listed)
        if options.only_task not in (None, task):
            raise _bad_target(f"A {options.kind} model predicts classes. Omit task", first.name)
        if is_listed and task == "classification":
            raise _bad_target("Classes come from one column. Give target as a name", first.name)
        for name in names:
            self._refuse_mixed(name, categorical)
            kind = "a category" if name in categorical else self._columns[name].type
            if task == "regression" and kind not in (*NUMERIC, "boolean"):
                cause = f"Regression predicts numbers, and {quote(name)} is {kind}"
                raise _bad_target(f"{cause}. Choose another target, or classification", name)
        return names, task

    def recipe(
        self, target: str | list[str], options: Options, limits: Limits, order: Sequence[str] = ()
    ) -> Recipe:
        """Default features come in `order`, as far as it names them."""
        targets, task = self.targets(target, options)
        categorical = tuple(map(self.find, options.categorical))
        id_column, weights = (
            name if name is None else self.find(name)
            for name in (options.id, options.weights_column())
        )
        if weights is not None:
            self._check_weights(weights, categorical)
        if options.features is None:
            named = {*categorical, *map(self.find, options.columns_in_terms())}
            features = self._default_features({*targets, id_column, weights}, named, order)
        else:
            features = self._find_each(options.features, "features")
        if not features:
            detail = "No column is left to predict from. Name at least one in features."
            raise InvalidInput("no_features", detail)
        for name in features:
            self._refuse_mixed(name, set(categorical))
            if name in targets:
                detail = f"{quote(name)} is both a target and a feature. Take it out of features."
                raise InvalidInput("target_in_features", detail, column=name)
        roles = Roles(
            features=features,
            targets=targets,
            task=task,
            listed_targets=isinstance(target, list),
            categorical=categorical,
            id=id_column,
            weights=weights,
            missing=options.missing,
            positive=options.positive,
        )
        return Recipe(KINDS[options.kind], roles, options.learner(self.find), limits)

    def _find_each(self, names: Sequence[str], field: str) -> tuple[str, ...]:
        found: dict[str, None] = {}
        for name in map(self.find, names):
            if name in found:
                detail = f"{field} names {quote(name)} twice. Name it once."
                raise InvalidInput("duplicate_column", detail, column=name)
            found[name] = None
        return tuple(found)

    def _default_features(
        self, taken: set[str | None], named: set[str], order: Sequence[str]
    ) -> tuple[str, ...]:
        has_header = not all(column.unnamed for column in self._columns.values())
        features = []
        for name, column in self._columns.items():
            if name in taken:
                continue
            if name in named or not (reason := self._reason_to_skip(column, has_header)):
                features.append(name)
            else:
                detail = f"Left out {quote(name)}, which {reason}. To use it, list it in features."
                self.notices.append(Notice("column_skipped", detail, name))
        places = {name: place for place, name in enumerate(order)}
        return tuple(sorted(features, key=lambda name: places.get(name, len(places))))

    def _reason_to_skip(self, column: ColumnSummary, has_header: bool) -> str | None:
        if column.unnamed and has_header:
            return "has no name in the table"
        if column.n_missing == self._n_rows:
            return "is empty"
        # A column of numbers with a typing error must be refused, not dropped.
        can_identify = column.type == "text" and not column.mixed
        if can_identify and self._n_rows >= LEAST_IDENTIFIER_ROWS:
            is_identifier = self._has_more_values(column, self._n_rows // 2)
            return "looks like an identifier" if is_identifier else None
        return None

    def _has_more_values(self, column: ColumnSummary, than: int) -> bool:
        if column.n_distinct is not None:
            return column.n_distinct > than
        seen = pl.Series(dtype=pl.UInt64)
        for chunk in self._chunks:
            hashes = chunk.read([column.name]).to_series().drop_nulls().hash()
            if len(seen := pl.concat([seen, hashes]).unique()) > than:
                return True
        return False

    def _notice_class_like(self, column: ColumnSummary, applies: bool) -> None:
        most = MOST_CLASS_LIKE_VALUES
        if applies and column.type == "integer" and not self._has_more_values(column, most):
            detail = (
                f"{quote(column.name)} has at most {most} whole values, and was fitted as a number."
                " Set task to 'classification' if they are classes, or to 'regression' if not."
            )
            self.notices.append(Notice("numeric_target", detail, column.name))

    def _refuse_mixed(self, name: str, categorical: set[str]) -> None:
        if (detail := self._columns[name].mixed) and name not in categorical:
            raise InvalidInput("mixed_column", detail, column=name)

    def _check_weights(self, name: str, categorical: Sequence[str]) -> None:
        self._refuse_mixed(name, set())
        if self._columns[name].type not in NUMERIC or name in categorical:
            detail = f"weights names {quote(name)}, which is not numeric. Name a column of numbers."
            raise InvalidInput("bad_weights", detail, column=name)


def _bad_target(detail: str, column: str) -> InvalidInput:
    return InvalidInput("bad_target", f"{detail}.", column=column)

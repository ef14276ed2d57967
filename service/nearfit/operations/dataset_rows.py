"""A stored dataset's columns, read for a model."""

from collections.abc import Mapping, Sequence
from typing import Any

from nearfit.operations.column_facts import ColumnFacts
from nearfit.operations.recipe_builder import RecipeBuilder
from nearfit.registry.chunks import read_whole
from nearfit.registry.datasets import OpenDataset
from nearfit.registry.memory_budget import Reserve
from nearfit.tables import dataset_for_model, to_core
from nearfit.tables.names import Names
from nearfit.tables.values.spellings import as_levels
from nearfit_core.base.errors import Notice
from nearfit_core.design.frame import Column, Frame
from nearfit_core.design.signature import Feature


def labelled_rows(
    wanted: Sequence[Feature], read_as: Mapping[str, Any], dataset: OpenDataset, reserve: Reserve
) -> tuple[Frame, list[Notice]]:
    """A model's features and targets, read from a dataset with the model's types."""
    names = Names(column.name for column in dataset.record.description.columns)
    columns, _ = names.require([feature.name for feature in wanted], "The dataset")
    table = read_whole(dataset.chunks, columns, reserve, "an evaluation")
    spellings = {column.name: column.spellings for column in dataset.record.description.columns}
    as_text = {name: f for name, f in zip(columns, wanted, strict=True) if f.type == "text"}
    table = table.with_columns(
        as_levels(table[name], spellings[name], feature.lookup.exact)
        for name, feature in as_text.items()
    )
    return dataset_for_model(table, wanted, read_as)


def column_as_levels(
    name: str, dataset: OpenDataset, reserve: Reserve
) -> tuple[Column, list[Notice]]:
    """With its exact values as levels, whatever its type."""
    builder = RecipeBuilder(dataset.record.description, dataset.chunks)
    name = builder.find(name)
    builder.note_spelling(name)
    levels = level_bytes(name, dataset)
    table = read_whole(dataset.chunks, [name], lambda n: reserve(n + levels), "an evaluation")
    return to_core(table, [name]).columns[name], builder.notices


def level_bytes(name: str, dataset: OpenDataset) -> int:
    facts = ColumnFacts(dataset.record.description, dataset.chunks)
    return facts.level_bytes(facts.columns[name])

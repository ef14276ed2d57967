"""Tables and models as the bytes of their files. docs/storage.md describes the format."""

import io
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import orjson
import polars as pl
import safetensors.numpy

from nearfit.strict_json import dump_json
from nearfit_core.base.arrays import AnyArray
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.estimator import State
from nearfit_core.modeling.model import Model
from nearfit_core.modeling.summary import TrainingSummary
from nearfit_core.models.registry import KINDS

# The part of a stored state that is not the estimator's. Format 1 has none.
SUMMARY = "training_summary"


@dataclass(frozen=True)
class StoredModel:
    model: Model
    # How its dataset was read, which settles what one row to predict cannot.
    read_as: dict[str, Any]


def encode_table(frame: pl.DataFrame) -> bytes:
    buffer = io.BytesIO()
    frame.write_parquet(buffer, compression="lz4", statistics=False)
    return buffer.getvalue()


def decode_table(content: bytes) -> pl.DataFrame:
    return pl.read_parquet(content).rechunk()


def encode_model(stored: StoredModel) -> tuple[bytes, bytes]:
    """The JSON file and the safetensors file."""
    model, state = stored.model, stored.model.estimator.state()
    if model.summary is not None:
        state = replace(state, parts=state.parts | {SUMMARY: model.summary.state()})
    facts = {
        "kind": model.kind.name,
        "signature": model.signature.to_json(),
        "read_as": stored.read_as,
        **_facts(state),
    }
    return dump_json(facts), safetensors.numpy.save(_arrays(state))


def decode_model(facts_content: bytes, arrays_content: bytes) -> StoredModel:
    saved = orjson.loads(facts_content)
    signature = Signature.from_json(saved["signature"])
    kind, state = KINDS[saved["kind"]], _state(saved, safetensors.numpy.load(arrays_content))
    summary = TrainingSummary.restore(state.parts.pop(SUMMARY)) if SUMMARY in state.parts else None
    model = Model(kind, signature, kind.estimator.restore(signature, state), summary)
    return StoredModel(model, saved["read_as"])


def _facts(state: State) -> dict[str, Any]:
    parts = {name: _facts(part) for name, part in state.parts.items()}
    return {"facts": state.facts} | ({"parts": parts} if parts else {})


def _arrays(state: State, path: str = "") -> dict[str, AnyArray]:
    """A part's array goes by `part/name`."""
    arrays = {path + name: np.asarray(array, order="C") for name, array in state.arrays.items()}
    for name, part in state.parts.items():
        arrays |= _arrays(part, f"{path}{name}/")
    return arrays


def _state(saved: dict[str, Any], arrays: dict[str, AnyArray]) -> State:
    by_part: defaultdict[str, dict[str, AnyArray]] = defaultdict(dict)
    for path, array in arrays.items():
        part, name = path.split("/", 1) if "/" in path else ("", path)
        by_part[part][name] = array
    parts = {name: _state(part, by_part[name]) for name, part in saved.get("parts", {}).items()}
    return State(by_part[""], saved["facts"], parts)

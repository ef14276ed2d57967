"""Tables and models as the bytes of their files. docs/storage.md describes the format."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl
import safetensors.numpy

from nearfit.strict_json import dump_json
from nearfit_core.design.signature import Signature
from nearfit_core.modeling.estimator import State
from nearfit_core.modeling.model import Model
from nearfit_core.models.registry import ESTIMATORS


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
    facts = {
        "kind": model.estimator.kind,
        "signature": model.signature.to_json(),
        "read_as": stored.read_as,
        "facts": state.facts,
    }
    arrays = {name: np.asarray(array, order="C") for name, array in state.arrays.items()}
    return dump_json(facts), safetensors.numpy.save(arrays)


def decode_model(facts_content: bytes, arrays_content: bytes) -> StoredModel:
    saved = orjson.loads(facts_content)
    signature = Signature.from_json(saved["signature"])
    state = State(safetensors.numpy.load(arrays_content), saved["facts"])
    estimator = ESTIMATORS[saved["kind"]].restore(signature, state)
    return StoredModel(Model(signature, estimator), saved["read_as"])

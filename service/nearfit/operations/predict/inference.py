"""A model as the Open Inference Protocol sees it: named tensors in, named tensors out."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from nearfit.operations.predict.answer import PLAIN_ASK
from nearfit.operations.predict.batch import Batch, batch_by_groups, group_rows, rows_batch
from nearfit.operations.predict.run import AT_ONCE_CELLS, predict_at_once, predicting
from nearfit.operations.predict.tensors import as_bytes, as_json_data, bad_tensor, read_tensors
from nearfit.registry.models import Served
from nearfit.runtime.services import Services
from nearfit.schemas.inference import InferenceRequest, ModelMetadata, TensorMetadata, WantedOutput
from nearfit.strict_json import dump_json
from nearfit.tables import arrays_for_model
from nearfit.tables.names import Names
from nearfit_core.base.arrays import AnyArray
from nearfit_core.base.errors import InvalidInput, Notice, quote, quote_all
from nearfit_core.base.parallel import spans
from nearfit_core.design.frame import Label, label_text
from nearfit_core.design.signature import Feature
from nearfit_core.modeling.decision import scores_as_probabilities
from nearfit_core.modeling.model import Model, Prediction


class Reply(NamedTuple):
    text: bytes
    blobs: list[bytes]  # The binary tensors that follow it.


def model_metadata(served: Served, versions: Sequence[int]) -> ModelMetadata:
    signature = served.model.signature
    inputs = [_tensor(f.name, _input_datatype(f), [-1]) for f in signature.features]
    if all(tensor["datatype"] == "FP64" for tensor in inputs):
        inputs = [_tensor("input", "FP64", [-1, len(inputs)], features=signature.feature_names)]
    return ModelMetadata(
        name=served.name,
        versions=list(map(str, versions)),
        platform=f"nearfit_{served.model.kind.name}",
        inputs=[TensorMetadata(**tensor) for tensor in inputs],
        outputs=[TensorMetadata(**tensor) for tensor in _outputs(served.model, -1).values()],
    )


def infer_at_once(
    services: Services, served: Served, request: InferenceRequest, binary: memoryview
) -> Reply | None:
    """None means that `infer` must do it, off the event loop."""
    columns, notices = _columns(served.model, read_tensors(request.inputs, binary))
    if len(columns) * len(columns[0]) > AT_ONCE_CELLS:
        return None
    if (answer := predict_at_once(services, served, _rows(columns), PLAIN_ASK)) is None:
        return None
    answer.prediction.notices = notices + answer.prediction.notices
    return _reply(served, request, answer.prediction)


def infer(
    services: Services, served: Served, request: InferenceRequest, binary: memoryview
) -> Reply:
    columns, notices = _columns(served.model, read_tensors(request.inputs, binary))
    features, fields = served.model.signature.features, PLAIN_ASK.fields
    if any(tensor.data for tensor in request.inputs):
        runs = spans(len(columns[0]), group_rows(served))
        groups = (_rows([column[run] for column in columns]) for run in runs)
        batch = batch_by_groups(served, fields, groups) or rows_batch(
            served, fields, _rows(columns)
        )
    else:
        typed = [c.tolist() if c.dtype == object else c for c in columns]
        batch = Batch(*arrays_for_model(list(map(pl.Series, typed)), features, served.read_as))
    batch.notices = notices + batch.notices
    as_json = not all(_wanted(served.model, request).values())
    try:
        with predicting(services, served, batch, PLAIN_ASK, as_json) as answer:
            return _reply(served, request, answer.prediction)
    except InvalidInput as problem:
        if "row" not in problem.facts:
            raise
        detail = f"{problem.detail} Options need /v1/models/{served.name}/predict."
        raise InvalidInput(problem.code, detail, **problem.facts) from None


def _columns(model: Model, tensors: Mapping[str, AnyArray]) -> tuple[list[AnyArray], list[Notice]]:
    """One for each feature."""
    names, (name, first) = model.signature.feature_names, next(iter(tensors.items()))
    # Clients call a lone matrix `input`, `input-0` or whatever their last server did.
    if len(tensors) == 1 and (name == "input" or name not in names):
        if first.shape[1] != len(names):
            raise bad_tensor(
                f"The input {quote(name)} must have the shape [n, {len(names)}], for the features "
                f"{quote_all(names)}, and it has {list(first.shape)}. Or send a tensor for each."
            )
        return list(first.T), []
    sent, notices = Names(tensors).require(names, "The list of inputs")
    n_rows = len(tensors[sent[0]])
    for name in sent:
        if (shape := tensors[name].shape) != (n_rows, 1):
            detail = f"The input {quote(name)} has the shape {list(shape)}."
            raise bad_tensor(f"{detail} Give every feature the shape [{n_rows}].")
    return [tensors[name][:, 0] for name in sent], notices


def _rows(columns: Sequence[AnyArray]) -> list[list[Any]]:
    # 0.1 in 32 bits is 0.1, as it is in a table.
    widened = [c.astype(str).astype(float) if c.dtype.char in "ef" else c for c in columns]
    return list(map(list, zip(*(column.tolist() for column in widened), strict=True)))


def _reply(served: Served, request: InferenceRequest, prediction: Prediction) -> Reply:
    """Its JSON has the schema `InferenceResponse`."""
    described, tensors, blobs = _outputs(served.model, prediction.n_rows), [], []
    for name, is_binary in _wanted(served.model, request).items():
        tensor, values = described[name], _values(served.model, prediction, name).ravel()
        if is_binary:
            blobs.append(as_bytes(tensor["datatype"], values))
            tensor.setdefault("parameters", {})["binary_data_size"] = len(blobs[-1])
        else:
            tensor["data"] = as_json_data(values)
        tensors.append(tensor)
    head: dict[str, Any] = {"model_name": served.name, "model_version": str(served.version)}
    if request.id is not None:
        head["id"] = request.id
    if prediction.notices:
        codes = dict.fromkeys(notice.code for notice in prediction.notices)
        head["parameters"] = {"warnings": ",".join(codes)}
    return Reply(dump_json(head | {"outputs": tensors}), blobs)


def _wanted(model: Model, request: InferenceRequest) -> dict[str, bool]:
    """The outputs to give, and whether as bytes."""
    known, wanted = _output_names(model), {}
    by_default = bool(request.parameters and request.parameters.binary_data_output)
    for output in request.outputs or [WantedOutput(name=name) for name in known]:
        if output.name not in known:
            raise bad_tensor(
                f"There is no output {quote(output.name)}. Ask for {quote_all(known)}."
            )
        own = output.parameters.binary_data if output.parameters else None
        wanted[output.name] = by_default if own is None else own
    return wanted


def _output_names(model: Model) -> list[str]:
    if model.signature.classes is None:
        return ["prediction"]
    return ["prediction", "probabilities", *(["scores"] if model.estimator.gives_scores else [])]


def _outputs(model: Model, n_rows: int) -> dict[str, dict[str, Any]]:
    signature = model.signature
    wide = [n_rows, signature.n_outputs]
    if signature.classes is None:
        shape = wide if signature.listed_targets else [n_rows]
        return {"prediction": _tensor("prediction", "FP64", shape)}
    labels = _tensor("prediction", _label_datatype(signature.classes), [n_rows])
    names = _output_names(model)[1:]
    return {"prediction": labels} | {
        name: _tensor(name, "FP64", wide, classes=signature.classes) for name in names
    }


def _values(model: Model, prediction: Prediction, name: str) -> AnyArray:
    values, classes = prediction.estimate.values, model.signature.classes
    if name == "probabilities" and model.estimator.gives_scores:
        return scores_as_probabilities(values)
    if name != "prediction" or classes is None:
        return values
    if _label_datatype(classes) == "BYTES":
        return np.array(list(map(label_text, classes)), dtype=object)[prediction.labels]
    return np.array(classes)[prediction.labels]


def _tensor(name: str, datatype: str, shape: list[int], **lists: Sequence[Label]) -> dict[str, Any]:
    """A parameter cannot be a list, so each is given as JSON text."""
    tensor = {"name": name, "datatype": datatype, "shape": shape}
    parameters = {key: dump_json(value).decode() for key, value in lists.items()}
    return tensor | {"parameters": parameters} if lists else tensor


def _input_datatype(feature: Feature) -> str:
    return {"text": "BYTES", "date": "BYTES", "boolean": "BOOL"}.get(feature.type, "FP64")


def _label_datatype(classes: Sequence[Label]) -> str:
    kinds = set(map(type, classes))
    if kinds == {bool}:
        return "BOOL"
    return "INT64" if kinds == {int} else "FP64" if kinds <= {int, float} else "BYTES"

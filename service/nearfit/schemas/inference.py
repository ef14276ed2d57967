"""The Open Inference Protocol. Its clients add fields of their own, so unknown ones are ignored."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from nearfit.schemas.common import LARGEST_WHOLE, example

Datatype = Literal[
    "BOOL", "BYTES", "FP16", "FP32", "FP64",
    "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT16", "UINT32", "UINT64",
]  # fmt: skip
Size = Annotated[int, Field(ge=0, le=LARGEST_WHOLE, strict=True)]


class InputParameters(BaseModel):
    binary_data_size: Size | None = None


class InputTensor(BaseModel):
    name: str
    shape: list[Size] = Field(min_length=1, max_length=2)
    datatype: Datatype
    data: list[Any] | None = Field(None, description="Row by row, flat or nested.")
    parameters: InputParameters | None = None


class OutputParameters(BaseModel):
    binary_data: bool | None = None


class WantedOutput(BaseModel):
    name: str
    parameters: OutputParameters | None = None


class InferenceParameters(BaseModel):
    binary_data_output: bool | None = None


class InferenceRequest(BaseModel):
    model_config = example(
        {"inputs": [{"name": "input", "shape": [1, 2], "datatype": "FP64", "data": [90, 15]}]}
    )

    id: str | None = None
    inputs: list[InputTensor] = Field(min_length=1)
    outputs: list[WantedOutput] | None = None
    parameters: InferenceParameters | None = None


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]
    parameters: dict[str, str | int] = Field(default_factory=dict)


class OutputTensor(TensorMetadata):
    data: list[Any] = Field(default_factory=list)


class InferenceResponse(BaseModel):
    model_name: str
    model_version: str
    id: str = ""
    parameters: dict[str, str] = Field(default_factory=dict)
    outputs: list[OutputTensor]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class ModelReadiness(BaseModel):
    name: str
    ready: bool


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]

"""FastAPI and scikit-learn as they are usually written, and a route that does nothing."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LinearRegression

from benchmarks.problems import served

SERVED = served()
model = LinearRegression().fit(SERVED.x, SERVED.y)
app = FastAPI()


class Rows(BaseModel):
    rows: list[list[float]]


@app.post("/empty")
async def empty() -> None:
    pass


@app.post("/predict")
def predict(body: Rows) -> dict[str, list[float]]:
    return {"predictions": model.predict(np.array(body.rows)).tolist()}

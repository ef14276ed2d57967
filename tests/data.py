"""Where the reference data is. It is not ours to redistribute, so tests skip without it."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
HOMES = ROOT / "examples" / "homes.csv"
DATA = Path(os.environ.get("REFERENCE_DATA", ROOT.parent / "shared" / "data"))


def data_path(name):
    if not (DATA / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no reference data: {DATA / name}")
    return DATA / name


def expected(name):
    return json.loads(data_path(f"expected/{name}.json").read_text(encoding="utf-8"))

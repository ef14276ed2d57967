"""The latest result of each group, from which the pages are written."""

import json
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.harness.rows import Row


@dataclass
class Result:
    section: str
    machine: str = ""
    seconds: float = 0.0
    n_failures: int = 0
    rows: list[Row] = field(default_factory=list)


def load(file: Path) -> dict[str, Result]:
    saved = json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}
    return {
        name: Result(**result | {"rows": [Row.from_json(row) for row in result["rows"]]})
        for name, result in saved.items()
    }


def save(results: dict[str, Result], file: Path) -> None:
    text = json.dumps(
        {name: vars(result) for name, result in results.items()},
        default=Row.to_json,
        ensure_ascii=False,
        indent=1,
    )
    file.write_text(text + "\n", encoding="utf-8")

"""Running a group in a fresh process, so that no failure or leftover of its reaches the next."""

import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks.harness import machine, report, results
from benchmarks.harness.contestant import ROOT, loaded_peers
from benchmarks.harness.groups import Group, groups_in
from benchmarks.harness.results import Result


def run_apart(group: Group) -> Result:
    started = time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "result.json"
        command = [sys.executable, "-m", __name__, group.name, file]
        ended = subprocess.run(command, cwd=ROOT, env=machine.unrestricted_environment())
        result = results.load(file).get(group.name, Result(group.section, machine.describe()))
    result.n_failures += ended.returncode != 0
    result.seconds = round(time.perf_counter() - started)
    return result


def run_here(group: Group, file: Path) -> None:
    """Saves each row as it comes, so that even a crash keeps those before it."""
    result = Result(group.section, machine.describe())
    for case in group.cases:
        try:
            for row in group.rows(*case):
                print(" ", report.printed(row), flush=True)
                result.rows.append(row)
                results.save({group.name: result}, file)
        except Exception:
            traceback.print_exc()
            result.n_failures += 1
            results.save({group.name: result}, file)


if __name__ == "__main__":
    name, file = sys.argv[1:]
    [group] = [each for each in groups_in(name.partition(".")[0]) if each.name == name]
    assert not loaded_peers(), f"Import {loaded_peers()} inside the function that uses it."
    run_here(group, Path(file))

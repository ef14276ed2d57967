"""Run the benchmarks. With no names, run all and rewrite the figures in docs/performance.md."""

import argparse

from benchmarks import growth, linear, neighbors, report, serving, strain
from benchmarks.measure import Row

SECTIONS = {
    "kNN": [
        neighbors.low_dimensions,
        neighbors.high_dimensions,
        neighbors.real_and_unkind,
        neighbors.choosing_k,
    ],
    "Least squares": [linear.least_squares],
    "Networks": [linear.networks],
    "HTTP": [serving.predictions, serving.fits, serving.upload, serving.start_up],
    "Under strain": [strain.latency, strain.cycles, strain.uploads_at_once],
    "Peak extra memory": [linear.memory, neighbors.memory],
    "Ten times the rows": [growth.ten_times],
}
BENCHMARKS = {
    f"{run.__module__.rpartition('.')[2]}.{run.__name__}": (title, run)
    for title, runs in SECTIONS.items()
    for run in runs
}


def main() -> None:
    parser = argparse.ArgumentParser("scripts/benchmark", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(BENCHMARKS))
    names = parser.parse_args().names
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"there is no {', '.join(unknown)}; see --help")
    print(report.machine(), report.HEADER, sep="\n\n")
    measured: dict[str, list[Row]] = {}
    for title, run in map(BENCHMARKS.__getitem__, names or BENCHMARKS):
        for row in run():
            print(report.line(row), flush=True)
            measured.setdefault(title, []).append(row)
    if not names:
        report.write(measured)


if __name__ == "__main__":
    main()

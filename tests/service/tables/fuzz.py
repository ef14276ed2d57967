"""Damages the metadata of Parquet and Arrow files, and reads them.

`python -m tests.service.tables.fuzz FIRST_SEED N_SEEDS` prints what came of it. It is a process of
its own because polars answers an impossible allocation by aborting.
"""

import datetime as dt
import json
import random
import resource
import sys
from collections import Counter
from decimal import Decimal

import pyarrow as pa

from nearfit.tables import ReadOptions, TableLimits, read_table
from nearfit_core.base.errors import NearfitError
from tests.service.tables.reading import arrow, parquet

LIMITS = TableLimits(max_table_bytes=2**24)
# The ends of the ranges of FlatBuffers' integers and of Thrift's, and a nest of lists.
EXTREMES = [b"\0\0\0\0", b"\xff\xff\xff\x7f", b"\xff" * 8, b"\xfe\xff\xff\xff\x07", b"\x19" * 40]


def sound_file(rng):
    """Its format, its bytes, and its rows."""
    n_rows = rng.choice([1, 3, 40])
    makers = {
        "number": (rng.random, pa.float64()),
        "integer": (lambda: rng.randrange(-9, 10**12), pa.int64()),
        "flag": (lambda: rng.random() < 0.5, pa.bool_()),
        "word": (lambda: rng.choice(["né", "x" * 30]), pa.string()),
        "view": (lambda: rng.choice(["né", "x" * 30]), pa.string_view()),
        "fixed": (lambda: rng.choice(["abc", "xyz"]), pa.binary(3)),
        "decimal": (lambda: Decimal(rng.randrange(99)) / 4, pa.decimal128(9, 2)),
        "nothing": (lambda: None, pa.null()),
        "level": (lambda: rng.choice("ab"), pa.dictionary(pa.int32(), pa.string())),
        "at": (lambda: dt.datetime(2024, 1, rng.randint(1, 28)), pa.timestamp("ms", "+05:30")),
    }
    names = rng.sample(list(makers), rng.randint(1, 4))
    cells = {n: [makers[n][0]() if i % 3 != 2 else None for i in range(n_rows)] for n in names}
    table = pa.table({name: pa.array(cells[name], makers[name][1]) for name in names})
    cut = rng.randint(0, n_rows)
    parts = table[:cut], table[cut:]
    if rng.random() < 0.5:
        options = {
            "compression": rng.choice(["none", "snappy", "zstd"]),
            "data_page_version": rng.choice(["1.0", "2.0"]),
            "use_dictionary": rng.random() < 0.5,
            "store_schema": rng.random() < 0.5,
        }
        if not options["use_dictionary"] and rng.random() < 0.7:
            text = rng.choice(["DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"])
            codings = {
                "integer": "DELTA_BINARY_PACKED",
                "number": "BYTE_STREAM_SPLIT",
                "word": text,
            }
            options["column_encoding"] = {n: codings[n] for n in names if n in codings}
        return "parquet", parquet(*parts, **options), cells
    new = rng.choice([pa.ipc.new_stream, pa.ipc.new_file])
    # Polars refuses compressed views in a batch that has no long text.
    compression = None if "view" in names else rng.choice([None, "lz4", "zstd"])
    return "arrow", arrow(*parts, new=new, compression=compression), cells


def damaged(rng, file):
    """The files are small, so most of their bytes are metadata."""
    data = bytearray(file)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data))
        new = rng.choice([rng.randbytes(1), bytes([data[at] ^ 1 << at % 8]), rng.choice(EXTREMES)])
        data[at : at + len(new)] = new
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.1 else data)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main(first_seed, n_seeds):
    outcomes, at_start = Counter(), None
    for seed in range(first_seed, first_seed + n_seeds):
        print(f"seed {seed}", file=sys.stderr, flush=True)
        rng = random.Random(seed)
        name, file, cells = sound_file(rng)
        options = ReadOptions(format=name)
        assert read_table(file, options, LIMITS).frame.to_dict(as_series=False) == cells
        at_start = at_start or peak_megabytes()
        for _ in range(10):
            try:
                table = read_table(damaged(rng, file), options, LIMITS)
                assert table.frame.height == table.description.n_rows > 0
                outcomes["read"] += 1
            except NearfitError as refusal:
                outcomes[refusal.code] += 1
    print(json.dumps({"outcomes": outcomes, "grown_megabytes": peak_megabytes() - at_start}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

"""Writes the fixtures in this folder.

tools/env/run.sh peer python tests/data/formats/make_fixtures.py
"""

import datetime
import decimal
import gzip
import json
import struct
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent

# The columns have the shapes that verl gives GSM8K.
ROWS = [
    {
        "source": "sums",
        "prompt": [{"role": "system", "content": ""}, {"role": "user", "content": "2 + 3?\r\n"}],
        "reward_model": {"style": "rule", "ground_truth": "5"},
        "extra_info": {"index": 0, "question": "Café: 2 + 3 个? 🙂", "checked": True},
        "responses_ids": [[1, 2], [], [3]],
        "rewards": [0.5, None, -1.25],
    },
    {
        "source": None,
        "prompt": [],
        "reward_model": None,
        "extra_info": {"index": -7, "question": None, "checked": False},
        "responses_ids": None,
        "rewards": [],
    },
    {
        "source": "sums",
        "prompt": [None, {"role": "user", "content": None}],
        "reward_model": {"style": None, "ground_truth": "12"},
        "extra_info": None,
        "responses_ids": [None, [2**40, None]],
        "rewards": None,
    },
]

MEGATRON_CODES = {"uint8": 1, "int8": 2, "int16": 3, "int32": 4, "int64": 5, "uint16": 8}


def write_same_rows():
    lines = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in ROWS).encode()
    (HERE / "rows.jsonl").write_bytes(lines)
    members = [gzip.compress(part, mtime=0) for part in (lines[:100], b"", lines[100:])]
    (HERE / "rows.jsonl.gz").write_bytes(b"".join(members))
    pq.write_table(
        pa.Table.from_pylist(ROWS), HERE / "rows.parquet", row_group_size=2, store_schema=False
    )


def write_types():
    pair = [("k", 1), ("k", 2)]
    columns = {
        "large": pa.array(["a", None], pa.large_string()),
        "view": pa.array(["b", "c"], pa.string_view()),
        "category": pa.array(["y", "x"]).dictionary_encode(),
        "large_list": pa.array([[1], [2, 3]], pa.large_list(pa.int8())),
        "fixed_list": pa.array([[1, 2], [3, 4]], pa.list_(pa.uint16(), 2)),
        "map": pa.array([[("k", 1)], pair], pa.map_(pa.string(), pa.int32())),
        "by_number": pa.array([[(7, "z")], None], pa.map_(pa.int32(), pa.string())),
        "half": pa.array(np.array([0.5, -2], np.float16)),
        "single": pa.array([0.25, None], pa.float32()),
        "huge": pa.array([2**64 - 1, 0], pa.uint64()),
        "nothing": pa.nulls(2),
        "json": pa.array(['{"a": [1]}', '"s"'], pa.json_()),
        "when": pa.array([datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), None]),
        "price": pa.array([decimal.Decimal("1.5"), None]),
        "image": pa.array([{"bytes": b"\xff", "path": "p"}, None]),
    }
    pq.write_table(pa.table(columns), HERE / "types.parquet", write_statistics=False)


def write_counting():
    """Rows that count from 0, in row groups of several blocks each."""
    pq.write_table(
        pa.table({"n": np.arange(7000)}),
        HERE / "counting.parquet",
        row_group_size=4500,
        use_dictionary=False,
        column_encoding="DELTA_BINARY_PACKED",
        compression="none",
        write_page_checksum=True,
    )


def write_deep():
    value = 1
    for _ in range(64):
        value = {"a": value}
    pq.write_table(pa.table({"a": [value]}), HERE / "deep.parquet", store_schema=False)


def write_megatron(name, code):
    """Three documents: of two sequences, of none, and of the type's extremes."""
    limits = np.iinfo(name)
    sequences = [np.array(ids, name) for ids in ([1, 2, 3], [4], [limits.min, limits.max])]
    boundaries = np.array([0, 2, 2, 3], "<i8")
    lengths = np.array([len(ids) for ids in sequences], "<i4")
    offsets = np.cumsum([0] + [ids.nbytes for ids in sequences[:-1]], dtype="<i8")
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, len(lengths), len(boundaries))
    arrays = lengths.tobytes() + offsets.tobytes() + boundaries.tobytes()
    (HERE / f"{name}.idx").write_bytes(header + arrays)
    (HERE / f"{name}.bin").write_bytes(np.concatenate(sequences).tobytes())


if __name__ == "__main__":
    write_same_rows()
    write_types()
    write_counting()
    write_deep()
    for name, code in MEGATRON_CODES.items():
        write_megatron(name, code)

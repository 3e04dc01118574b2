"""Writes the rows and the model that the benchmark makes for itself."""

import itertools
import json
import random
import re
import shutil
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

DISTINCT_ROWS = 1000


def write_random_rows(file: Path, rows: int, lengths: Mapping[str, int], vocabulary: int) -> None:
    """Each row has seeded random ids under each key of `lengths`. A long file repeats its rows."""
    generator = random.Random(0)
    lines = (
        json.dumps({key: generator.choices(range(vocabulary), k=n) for key, n in lengths.items()})
        for _ in range(DISTINCT_ROWS)
    )
    with file.open("w") as output:
        output.writelines(f"{line}\n" for line in itertools.islice(itertools.cycle(lines), rows))


def write_first_layers(model: Path, layers: int, folder: Path) -> None:
    """Copies a model and its tokenizer without the later layers, and without loading PyTorch."""
    config = json.loads((model / "config.json").read_text())
    config["num_hidden_layers"] = min(layers, config["num_hidden_layers"])
    if "layer_types" in config:
        del config["layer_types"][layers:]
    (folder / "config.json").write_text(json.dumps(config))
    for file in model.glob("tokenizer*.json"):
        shutil.copyfile(file, folder / file.name)

    header, contents = {}, bytearray()
    for file in sorted(model.glob("*.safetensors")):
        for name, entry, values in tensors_of_first_layers(file, layers):
            header[name] = entry | {"data_offsets": [len(contents), len(contents) + len(values)]}
            contents += values
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as output:
        output.writelines((struct.pack("<Q", len(text)), text, contents))


def tensors_of_first_layers(file: Path, layers: int) -> Iterator[tuple[str, dict[str, Any], bytes]]:
    """Those outside the layers come too."""
    with file.open("rb") as source:
        (size,) = struct.unpack("<Q", source.read(8))
        header = json.loads(source.read(size))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            layer = re.search(r"\blayers\.(\d+)\.", name)
            if not layer or int(layer[1]) < layers:
                begin, end = entry["data_offsets"]
                source.seek(8 + size + begin)
                yield name, entry, source.read(end - begin)

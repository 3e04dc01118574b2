"""Checks that transformers serves an exported model with the tokens that Keel trained it on.

export_test.py KEEL
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from transformers import AutoTokenizer, GenerationConfig

DATA = Path(__file__).resolve().parents[1] / "data"
KEEL = Path(sys.argv.pop(1)).resolve()
TEMPLATE = (
    "{% for m in messages %}<{{ m.role }}>{{ m.content }}<stop>{% endfor %}"
    "{% if add_generation_prompt %}<assistant>{% endif %}"
)
MESSAGES = [
    {"role": "user", "content": "the boat\n\n12  34"},
    {"role": "assistant", "content": "<step>a boat\n\n1"},
]
CONFIG = """
[model]
path = "model"
[data]
train = "rows.jsonl"
chat_template = "new.jinja"
added_tokens = ["<user>", "<assistant>", "<step>", "<stop>"]
[trainer]
steps = 1
[run]
peak_flops = 1
"""


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


class ExportTest(unittest.TestCase):
    def check(self, tokenizer_name, tokenizer_class):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        shutil.copytree(DATA / "peer/tied", folder / "model")
        for name in ("tokenizer.json", "tokenizer_config.json"):
            shutil.copy(DATA / "tokenizer" / tokenizer_name / name, folder / "model")
        edit(folder / "model/tokenizer_config.json", tokenizer_class=tokenizer_class)
        (folder / "new.jinja").write_text(TEMPLATE)
        (folder / "rows.jsonl").write_text(json.dumps({"messages": MESSAGES}))
        (folder / "job.toml").write_text(CONFIG)

        def keel(*arguments):
            variables = os.environ | {"XDG_CACHE_HOME": str(folder)}
            return subprocess.check_output([KEEL, *arguments], cwd=folder, env=variables)

        trained = json.loads(keel("inspect", "job.toml", "--json"))["sequences"][0]["ids"]
        keel("train", "job.toml", "run.dir=run")
        keel("export", "run", "out")

        tokenizer = AutoTokenizer.from_pretrained(folder / "out")
        self.assertEqual(tokenizer.apply_chat_template(MESSAGES)["input_ids"], trained)
        stops = GenerationConfig.from_pretrained(folder / "out").eos_token_id
        self.assertIn(tokenizer.convert_tokens_to_ids("<stop>"), stops)
        shown = tokenizer.decode(trained, skip_special_tokens=True)
        self.assertEqual(("<step>" in shown, "<stop>" in shown), (True, False))
        config = json.loads((folder / "out/config.json").read_text())
        self.assertEqual(config["vocab_size"], len(tokenizer))

    def test_a_byte_level_tokenizer_whose_class_would_split_digits_otherwise(self):
        self.check("like_smollm2", "GPT2Tokenizer")

    def test_a_sentencepiece_tokenizer_whose_class_would_prepend_spaces_otherwise(self):
        self.check("like_llama2", "LlamaTokenizer")


if __name__ == "__main__":
    unittest.main()

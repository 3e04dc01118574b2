"""Records what jinja2, set up by transformers, makes of small templates.

tools/env/run.sh peer python tests/framework/input/jinja/record.py
"""

import json
from pathlib import Path

from transformers.utils.chat_template_utils import _compile_jinja_template

DATA = Path(__file__).parents[3] / "data" / "jinja"
VARIABLES = {
    "word": " \u00a0Stra\u00dfe \u4e16\u754c\U0001f600\n",
    "numbers": [3, 1, 2],
    "schema": {"type": "array", "items": {"b": 1.0, "A": None}, "pop": 1},
    "turns": [
        {"role": "user", "content": "Hi", "n": 2},
        {"role": "assistant", "content": 'it\'s "so"', "n": 1},
        {"role": "user", "content": ""},
    ],
}


def render(source):
    try:
        return _compile_jinja_template(source).render(VARIABLES)
    except Exception:
        return None


def main():
    # One template a line, in which these stand for a line feed, a return and a tab.
    spaces = str.maketrans("\u21b5\u2190\u2192", "\n\r\t")
    sources = [line.translate(spaces) for line in (DATA / "templates.txt").read_text().splitlines()]
    lines = [VARIABLES, *([source, render(source)] for source in sources if source)]
    text = ",\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    (DATA / "recorded.json").write_text(f"[{text}]\n")


if __name__ == "__main__":
    main()

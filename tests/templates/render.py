"""Renders conversations in chat templates with transformers, for a test to replay in Keel.

render.py CASES.json TEMPLATE_FILE...
"""

import json
import sys
from pathlib import Path

from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

TOKENS = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
ODD = " \t\u00a0Caf\u00e9 \u4e16\u754c \U0001f600 <b>&'\"\\ {{ x }}\r\n\n\u3000 "
WEATHER = {
    "name": "weather",
    "description": "The weather in a <city>, in \u00b0C.",
    "parameters": {
        "type": "object",
        "properties": {
            "city": {"type": "string", "description": "Its name."},
            "unit": {"type": "string", "enum": ["c", "f"], "default": "c"},
            "days": {"type": "array", "items": {"type": "integer"}, "description": "Which."},
            "Near": {"type": "object", "properties": {"km": {"type": "number", "minimum": 0.5}}},
        },
        "required": ["city"],
    },
}
TOOLS = {"tools": [{"type": "function", "function": WEATHER}]}
ARGUMENTS = {"city": 'Z\u00fcrich\'s "Alt"', "days": [1, 2], "Near": {"km": 1e-5}, "wet": False}


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def tool_use(content, *arguments):
    ids = [f"call0000{i}" for i in range(len(arguments))]
    calls = [
        {"id": id_, "type": "function", "function": {"name": "weather", "arguments": given}}
        for id_, given in zip(ids, arguments, strict=True)
    ]
    results = [say("tool", '{"c": 21}', name="weather", tool_call_id=id_) for id_ in ids]
    return [say("assistant", content, tool_calls=calls), *results]


def conversations():
    system, user, reply = say("system", "Be brief."), say("user", "2+2?"), say("assistant", "4")
    inline = say("assistant", "<think>\nAdd.\n</think>\n\n4")
    apart = say("assistant", "4", reasoning_content="\nAdd.\n")
    parts = [say(role, [{"type": "text", "text": ODD}]) for role in ("user", "assistant")]
    for messages, prompt, variables in [
        ([user], True, {}),
        ([user, reply], False, {}),
        ([system, user], True, {"enable_thinking": False}),
        ([system, user, reply, user, reply, user], True, {"enable_thinking": True}),
        ([say("system", ODD), say("user", ODD), say("assistant", ODD)], False, {}),
        ([say("user", ""), say("assistant", "")], False, {}),
        ([user, user, system, reply], False, {}),
        ([user, inline, user, inline], False, {}),
        ([user, apart, user, apart], False, {}),
        ([user, say("assistant", "4", thinking="Add.", tool_calls=None)], False, {}),
        (parts, False, {}),
        ([system, user, *tool_use("", ARGUMENTS), reply], False, TOOLS),
        ([user, *tool_use(None, ARGUMENTS)], True, TOOLS),
        ([user, *tool_use("Wait.", ARGUMENTS, {"city": None}), apart, user], True, TOOLS),
        ([user, *tool_use("", json.dumps(ARGUMENTS)), reply], False, TOOLS),
    ]:
        yield {"messages": messages, "add_generation_prompt": prompt, "variables": variables}


def render(tokenizer, source, chat):
    try:
        return tokenizer.apply_chat_template(
            chat["messages"],
            chat_template=source,
            add_generation_prompt=chat["add_generation_prompt"],
            tokenize=False,
            **chat["variables"],
        )
    except Exception:  # Keel must refuse it too.
        return None


def main():
    files = [Path(name) for name in sys.argv[2:]]
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.BPE()), **TOKENS)
    chats = list(conversations())
    templates = []
    for file in files:
        source = file.read_text()
        texts = [render(tokenizer, source, chat) for chat in chats]
        templates.append({"name": file.stem, "source": source, "texts": texts})
    cases = {"config": TOKENS, "chats": chats, "templates": templates}
    Path(sys.argv[1]).write_text(json.dumps(cases))


if __name__ == "__main__":
    main()

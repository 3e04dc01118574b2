"""Writes tests/data/tokenizer: small tokenizers, and what `tokenizers` gives with them.

pip install tokenizers==0.23.3 && python tests/framework/input/tokenizer/make_expected.py
"""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

OUT = Path(__file__).resolve().parents[3] / "data" / "tokenizer"
START, END = "<|start|>", "<|end|>"
ALL_BYTES = pre_tokenizers.ByteLevel.alphabet()
LLAMA3_WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
QWEN_WORDS = Regex(LLAMA3_WORDS.replace("{1,3}", ""))
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
TEKKEN_WORDS = Regex(
    rf"[^\r\n\p{{L}}\p{{N}}]?(?:{UPPER}*{LOWER}+|{UPPER}+{LOWER}*)|\p{{N}}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

FAMILIAR_TEXTS = [
    "",
    " ",
    "The keel keeps the boat upright, and the rudder turns the boat.",
    "She's sure they'll sail; we've said I'd go, I'm told you're late. DON'T, IT'S '\u017f",
    "12 boats carry 1234567 kg at $3.50, or ½ of ٣٤ and Ⅻ².",
    "café cafe\u0301 A\u030a \u212b q\u0307\u0323 \u1112\u1161\u11ab naïve",
    "船の竜骨 龙骨 киль ⛵ 👩\u200d🚀",
    "def sail(knots):\n    if knots >= 10:\r\n\t\treturn {'fast': True}\n\n\n",
    "  two   three \n \n  end  ",
    "a\u00a0b\u2003\u2003c \u180e\u180e d\u0085\u2028e\x0b\x0c\x1c \x1f\u200b\ufeff",
    "bo\x00at bo\x04\x04at \x7f",
    "aaaaaaa aaaa ababab",
    "mainsail keel mainsail mainsails",
    f"{START}the boat{END}{END} the <|end keel {START}",
    "the \u2003<left> boat <right>\u00a0\n keel <both> <both>  <tag><tag>s <tag",
    "<é> <e\u0301> <ö> <o\u0308>",
]
TEXTS = [
    *FAMILIAR_TEXTS,
    "\u2581keel \u2581\u2581 <0x41> a\u2581\u2581b camelCase HTTPServer a/b.//c... d",
    f"{END} boat{END}\n  keel {START} <tag> boat",
    "x\u00ff\u00ffx \u00ff\x04\u00ff\x04x \u00ff",
]
TRAINING_TEXTS = [text for text in FAMILIAR_TEXTS if "\x04" not in text]


def train(
    steps: list[Any], alphabet: list[str] = ALL_BYTES, unknown: str | None = None
) -> Tokenizer:
    """Learns merges across words too, so that a wrong word boundary changes the ids."""
    tokenizer = Tokenizer(models.BPE(unk_token=unknown))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=460, initial_alphabet=alphabet, special_tokens=[START, END], show_progress=False
    )
    tokenizer.train_from_iterator(TRAINING_TEXTS, trainer)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps) if len(steps) > 1 else steps[0]
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def described(tokenizer: Tokenizer) -> Any:
    """The tokenizer's JSON, with one more word in the vocabulary that no merge leads to."""
    description = json.loads(tokenizer.to_str())
    vocabulary = description["model"]["vocab"]
    vocabulary["Ġmainsails"] = len(vocabulary)
    return description


def like_gpt2() -> Any:
    description = described(train([pre_tokenizers.ByteLevel(add_prefix_space=False)]))
    model = description["model"]
    model["merges"] = [" ".join(pair) for pair in model["merges"]]
    model.update(continuing_subword_prefix="", end_of_word_suffix="")
    del model["type"], description["pre_tokenizer"]["use_regex"]
    return description


def like_smollm2() -> Any:
    """Its vocabulary lacks the bytes that training never saw."""
    steps = [
        pre_tokenizers.Digits(individual_digits=True),
        pre_tokenizers.ByteLevel(add_prefix_space=False),
    ]
    return described(train(steps, alphabet=[]))


def like_llama3() -> Any:
    tokenizer = train(
        [
            pre_tokenizers.Split(Regex(LLAMA3_WORDS), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    template = processors.TemplateProcessing(
        single=f"{START} $A {END}", special_tokens=[(START, 0), (END, 1)]
    )
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    description = described(tokenizer)
    description["model"]["ignore_merges"] = True
    return description


def with_added_tokens() -> Any:
    """Also NFC and a prefix space, since both act on the text between added tokens."""
    tokenizer = train(
        [pre_tokenizers.Digits(individual_digits=False), pre_tokenizers.ByteLevel()],
    )
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.add_tokens(
        [
            AddedToken("<left>", lstrip=True),
            AddedToken("<right>", rstrip=True),
            AddedToken("<both>", lstrip=True, rstrip=True, normalized=False),
            AddedToken("<tag>"),
            AddedToken("<tag>s"),
            AddedToken("<e\u0301>", normalized=True),
            AddedToken("<ö>", normalized=False),
            AddedToken("   "),
        ]
    )
    return described(tokenizer)


def with_odd_splits() -> Any:
    """A pattern that drops text, one that matches the empty text, and an unknown token."""
    steps = [
        pre_tokenizers.Split(Regex(r"(?:[^,;]|;;)+"), "removed", invert=True),
        pre_tokenizers.Split(Regex(r"(?=\p{Lu})|\d*|\s+$"), "isolated"),
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
    ]
    return described(train(steps, alphabet=[], unknown=END))


def like_qwen() -> Any:
    words = pre_tokenizers.Split(QWEN_WORDS, "isolated")
    tokenizer = train([words, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])
    tokenizer.normalizer = normalizers.NFC()
    return described(tokenizer)


def like_tekken() -> Any:
    words = pre_tokenizers.Split(TEKKEN_WORDS, "isolated")
    tokenizer = train([words, pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)])
    tokenizer.model.ignore_merges = True
    return described(tokenizer)


def sentencepiece(
    normalizer: Any = None,
    pre_tokenizer: Any = None,
    added: Sequence[AddedToken] = (),
    fallback: Sequence[int] = range(256),
    fuse_unk: bool = True,
) -> Any:
    """Characters that are rare in training are left to the tokens for the `fallback` bytes."""
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(
        vocab_size=230, special_tokens=[START, END, "<unk>"], show_progress=False
    )
    texts = [re.sub("[^\n -~é船]", "", text) for text in TRAINING_TEXTS]
    tokenizer.train_from_iterator([text.replace(" ", "▁") for text in texts], trainer)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"{START} $A", special_tokens=[(START, 0)]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", left=1)])
    tokenizer.add_tokens(list(added))
    description = json.loads(tokenizer.to_str())
    model = description["model"]
    model.update(unk_token="<unk>", fuse_unk=fuse_unk, byte_fallback=bool(fallback))
    for byte in fallback:
        model["vocab"][f"<0x{byte:02X}>"] = len(model["vocab"])
    return description


def like_llama2() -> Any:
    """With an added token that strips spaces, as in Phi-3, and one that is normalised."""
    spaces = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
    added = [AddedToken(END, rstrip=True, normalized=False), AddedToken("<tag>", normalized=True)]
    return sentencepiece(normalizer=spaces, added=added)


def like_mistral() -> Any:
    spaces = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    return sentencepiece(pre_tokenizer=spaces, added=[AddedToken("<tag>", normalized=True)])


def like_gemma() -> Any:
    description = sentencepiece(
        normalizer=normalizers.Replace(" ", "▁"),
        pre_tokenizer=pre_tokenizers.Split(" ", "merged_with_previous"),
        added=[AddedToken(text, normalized=False) for text in ("▁▁", "\n\n")],
    )
    description["decoder"]["decoders"].pop()
    return description


def with_split_metaspace() -> Any:
    """Only ASCII has bytes to fall back on, so unknown characters meet them."""
    spaces = pre_tokenizers.Metaspace(prepend_scheme="always", split=True)
    return sentencepiece(pre_tokenizer=spaces, fallback=range(128))


def with_unknown_characters() -> Any:
    spaces = pre_tokenizers.Metaspace(prepend_scheme="never", split=False)
    description = sentencepiece(pre_tokenizer=spaces, fallback=(), fuse_unk=False)
    return description | {"decoder": description["pre_tokenizer"]}


def with_string_splits() -> Any:
    steps = [
        pre_tokenizers.Split(".", "merged_with_next"),
        pre_tokenizers.Split("e", "merged_with_previous"),
        pre_tokenizers.Split(", ", "removed"),
        pre_tokenizers.Split("aa", "isolated"),
    ]
    return sentencepiece(pre_tokenizer=pre_tokenizers.Sequence(steps))


KINDS = (
    like_gpt2,
    like_smollm2,
    like_llama3,
    like_qwen,
    like_tekken,
    like_llama2,
    like_mistral,
    like_gemma,
    with_added_tokens,
    with_odd_splits,
    with_split_metaspace,
    with_unknown_characters,
    with_string_splits,
)


def ends_of(description: Any, text: str) -> list[int]:
    """The byte offset at which each token ends, or 0 where `tokenizers` does not settle it."""
    tokenizer = Tokenizer.from_str(json.dumps(description | {"post_processor": None}))
    offsets = tokenizer.encode(text).offsets
    starts = [start for start, _ in offsets[1:]] + [len(text)]
    trusted = text in TRAINING_TEXTS  # Offsets go astray after an unknown character.
    nfc = description["normalizer"] == {"type": "NFC"}
    return [
        len(text[:end].encode())
        if trusted and end == start and (not nfc or text[end : end + 1].isascii())
        else 0
        for (_, end), start in zip(offsets, starts, strict=False)
    ]


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    path.write_text(text + "\n", encoding="utf-8")


def main() -> None:
    write(OUT / "texts.json", {"texts": TEXTS})
    for make in KINDS:
        folder = OUT / make.__name__
        description = make()
        write(folder / "tokenizer.json", description)
        write(folder / "tokenizer_config.json", {"eos_token": END})
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS]
        framed = tokenizer.encode("a")
        expected = {
            "ids": ids,
            "ends": [ends_of(description, text) for text in TEXTS],
            "leading": framed.ids[: framed.special_tokens_mask.index(0)],
            "end": tokenizer.token_to_id(END),
        }
        write(folder / "expected.json", expected)


if __name__ == "__main__":
    main()

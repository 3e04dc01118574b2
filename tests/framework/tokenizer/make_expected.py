"""Writes tests/data/tokenizer: small tokenizers, and the ids that `tokenizers` gives with them.

pip install tokenizers==0.23.3 && python tests/framework/tokenizer/make_expected.py
"""

import json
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

OUT = Path(__file__).resolve().parents[2] / "data" / "tokenizer"
START, END = "<|start|>", "<|end|>"
ALL_BYTES = pre_tokenizers.ByteLevel.alphabet()
LLAMA3_WORDS = Regex(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)

TEXTS = [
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


def train(
    steps: list[Any], alphabet: list[str] = ALL_BYTES, unknown: str | None = None
) -> Tokenizer:
    """Learns merges across words too, so that a wrong word boundary changes the ids."""
    tokenizer = Tokenizer(models.BPE(unk_token=unknown))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    trainer = trainers.BpeTrainer(
        vocab_size=460, initial_alphabet=alphabet, special_tokens=[START, END], show_progress=False
    )
    tokenizer.train_from_iterator([text for text in TEXTS if "\x04" not in text], trainer)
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
            pre_tokenizers.Split(LLAMA3_WORDS, "isolated"),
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


def write(path: Path, value: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    path.write_text(text + "\n", encoding="utf-8")


def main() -> None:
    write(OUT / "texts.json", {"texts": TEXTS})
    for make in (like_gpt2, like_smollm2, like_llama3, with_added_tokens, with_odd_splits):
        folder = OUT / make.__name__
        write(folder / "tokenizer.json", make())
        write(folder / "tokenizer_config.json", {"eos_token": END})
        tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        ids = [tokenizer.encode(text, add_special_tokens=False).ids for text in TEXTS]
        framed = tokenizer.encode("a")
        expected = {
            "ids": ids,
            "leading": framed.ids[: framed.special_tokens_mask.index(0)],
            "end": tokenizer.token_to_id(END),
        }
        write(folder / "expected.json", expected)


if __name__ == "__main__":
    main()

"""Samples with llama.cpp in float32, all responses in one batch, and prints as Keel would.

Each prompt is prefilled once. With --cache=shared its responses share its cells of one KV cache,
but each attends over the whole cache, under a mask. With --cache=copied each has its own cache.
"""

import argparse
import json
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

import llama_cpp as llama

from arguments import positive
from example import Example
from generation import print_generation
from jobs import Sampling


@dataclass(frozen=True)
class Token:
    id: int
    position: int
    sequence: int
    needs_logits: bool = True


class Engine:
    def __init__(self, gguf: str, threads: int, sequences: int, length: int, shared: bool) -> None:
        llama.llama_backend_init()
        model = llama.llama_model_load_from_file(gguf.encode(), llama.llama_model_default_params())
        settings = llama.llama_context_default_params()
        settings.n_ctx, settings.n_batch = sequences * length, max(length, sequences)
        settings.n_seq_max, settings.kv_unified = sequences, shared
        settings.n_threads = settings.n_threads_batch = threads
        settings.type_k = settings.type_v = llama.GGML_TYPE_F32
        # Its flash attention would round the keys and values to float16.
        settings.flash_attn_type = llama.LLAMA_FLASH_ATTN_TYPE_DISABLED
        if not (model and (context := llama.llama_init_from_model(model, settings))):
            sys.exit(f"llama.cpp could not load {gguf}.")
        self.context, self._cache = context, llama.llama_get_memory(context)
        self._batch = llama.llama_batch_init(settings.n_batch, 0, 1)

    def decode(self, tokens: Sequence[Token]) -> None:
        batch = self._batch
        batch.n_tokens = len(tokens)
        for i, each in enumerate(tokens):
            batch.token[i], batch.pos[i], batch.logits[i] = (
                each.id,
                each.position,
                each.needs_logits,
            )
            batch.n_seq_id[i], batch.seq_id[i][0] = 1, each.sequence
        if status := llama.llama_decode(self.context, batch):
            sys.exit(f"llama_decode failed with status {status}.")

    def drop(self, sequence: int) -> None:
        llama.llama_memory_seq_rm(self._cache, sequence, -1, -1)

    def copy(self, source: int, target: int) -> None:
        llama.llama_memory_seq_cp(self._cache, source, target, -1, -1)


def sample(engine: Engine, prompts: list[list[int]], sampling: Sampling, end: int) -> list[Example]:
    sampler = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
    if sampling.temperature != 1:
        llama.llama_sampler_chain_add(sampler, llama.llama_sampler_init_temp(sampling.temperature))
    llama.llama_sampler_chain_add(sampler, llama.llama_sampler_init_dist(0))

    def draw(row: int) -> int:
        return int(llama.llama_sampler_sample(sampler, engine.context, row))

    examples = []
    # The prompt's length and the response, for each of llama.cpp's sequence ids.
    active: list[tuple[int, list[int]]] = []
    for prompt in prompts:
        first, last = len(active), len(prompt) - 1
        engine.decode([Token(each, i, first, i == last) for i, each in enumerate(prompt)])
        examples.append(Example(prompt, [[draw(last)] for _ in range(sampling.responses)]))
        active += [(len(prompt), ids) for ids in examples[-1].responses]
        for sequence in range(first + 1, len(active)):
            engine.copy(first, sequence)
    for _ in range(sampling.max_tokens - 1):
        for sequence in reversed(range(len(active))):
            if active[sequence][1][-1] == end:
                # The last sequence fills the gap, at which llama.cpp would split the batch.
                engine.drop(sequence)
                moved = active.pop()
                if sequence < len(active):
                    active[sequence] = moved
                    engine.copy(len(active), sequence)
                    engine.drop(len(active))
        if not active:
            break
        engine.decode([Token(ids[-1], n + len(ids) - 1, i) for i, (n, ids) in enumerate(active)])
        for row, (_, ids) in enumerate(active):
            ids.append(draw(row))
    return examples


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gguf")
    parser.add_argument("prompts", type=json.loads, help="lists of ids, as JSON")
    parser.add_argument("sampling", type=json.loads, help="Keel's [sample] section, as JSON")
    parser.add_argument("--end-token", type=int, required=True)
    parser.add_argument("--threads", type=positive, required=True)
    parser.add_argument("--cache", choices=("shared", "copied"), required=True)
    args = parser.parse_args()

    sampling = Sampling(**args.sampling)
    sequences = len(args.prompts) * sampling.responses
    length = max(map(len, args.prompts)) + sampling.max_tokens
    engine = Engine(args.gguf, args.threads, sequences, length, args.cache == "shared")
    engine.decode([Token(args.end_token, 0, 0)])  # Finishes loading: the weights are mapped lazily.
    engine.drop(0)
    began = time.perf_counter()
    examples = sample(engine, args.prompts, sampling, args.end_token)
    print_generation(examples, time.perf_counter() - began)


if __name__ == "__main__":
    main()

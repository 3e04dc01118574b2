// Small jobs on pre-tokenised rows.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "framework/output/loggers/metrics.h"

namespace keel {

inline constexpr int kTinyVocabulary = 37;

// A config with a two-layer model in float64 that trains on rows.jsonl, beside it, in file order.
inline constexpr std::string_view kTinyJob = R"(
[run]
device = "cpu"
dtype = "float64"
peak_flops = 1e9

[model]
vocab_size = 37
hidden_size = 16
intermediate_size = 24
num_hidden_layers = 2
num_attention_heads = 4
num_key_value_heads = 2
head_dim = 4
initializer_range = 0.3

[data]
train = "rows.jsonl"
shuffle = false

[trainer]
steps = 1
global_batch = 16

[optimizer]
lr = 0.01

[parallel]
timeout_seconds = 120
)";

using Ids = std::vector<int>;

// Lines of JSONL.
std::string IdsRow(const Ids& prompt, const Ids& response);
std::string IdsPair(const Ids& prompt, const Ids& chosen, const Ids& rejected);
// `numbers` is more fields, as in "rewards": [0, 1].
std::string IdsGroup(const Ids& prompt, const std::vector<Ids>& responses,
                     const std::string& numbers);
std::string Repeated(const std::string& row, int times);

Ids RandomIds(int count, uint64_t seed);

// Rows with the keys of both shapes, with prompts of 0 to 11 tokens and responses of 1 to 14.
std::string RaggedRows(int count, uint64_t seed);

// Groups of three responses of 2 to 6 tokens, with rewards that differ.
std::string RaggedRollouts(int count);

// Each line's keys outside perf/.
std::vector<std::map<std::string, double>> NumbersOf(const std::vector<Metrics>& log);

// Whether two logs have the same keys outside perf/, with values within the design's bound.
testing::AssertionResult WithinTheBound(const std::vector<Metrics>& actual,
                                        const std::vector<Metrics>& expected);

}  // namespace keel

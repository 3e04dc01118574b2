// From a row, whatever its file's format, to the tokens of an example.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "framework/base/status.h"
#include "framework/data/example.h"
#include "framework/data/format.h"
#include "framework/data/load.h"

namespace keel {

// An example that owns its tokens, and that data.max_length has not yet cut.
struct EncodedRow {
  Example View() const {
    return {.prompt = prompt, .responses = {responses.begin(), responses.end()}};
  }

  std::vector<TokenId> prompt;
  std::vector<std::vector<TokenId>> responses;
};

// Any number of threads may share one.
class RowEncoder {
 public:
  RowEncoder(Column prompt, RowRules rules)
      : prompt_(std::move(prompt)), rules_(std::move(rules)) {}

  // Every id of the result is in the vocabulary, and every sequence has a target.
  absl::StatusOr<EncodedRow> Encode(const Row& row) const;

 private:
  bool IsPretokenized(const Row& row) const;
  absl::StatusOr<EncodedRow> FromIds(const Row& row) const;
  absl::StatusOr<EncodedRow> FromText(const Row& row) const;
  absl::StatusOr<const Tokenizer*> SharedTokenizer() const;

  Column prompt_;
  RowRules rules_;
  mutable std::once_flag tokenizer_requested_;
  mutable absl::StatusOr<const Tokenizer*> tokenizer_;
};

}  // namespace keel

// From a row, whatever its file's format, to the tokens of an example.
#pragma once

#include <mutex>
#include <utility>
#include <vector>

#include "framework/base/status.h"
#include "framework/data/fields.h"
#include "framework/data/format.h"
#include "framework/data/load.h"

namespace keel {

// Any number of threads may share one.
class RowEncoder {
 public:
  RowEncoder(Column prompt, RowRules rules)
      : prompt_(std::move(prompt)), rules_(std::move(rules)) {}

  // Every id of the result is in the vocabulary, and every sequence has a target.
  absl::StatusOr<OwnedExample> Encode(const Row& row) const;

  const RowRules& rules() const { return rules_; }

 private:
  bool IsPretokenized(const Row& row) const;
  absl::StatusOr<OwnedExample> FromIds(const Field& prompt,
                                       const std::vector<Field>& responses) const;
  absl::StatusOr<OwnedExample> FromText(const Field& prompt,
                                        const std::vector<Field>& responses) const;
  absl::StatusOr<const Tokenizer*> SharedTokenizer() const;

  Column prompt_;
  RowRules rules_;
  mutable std::once_flag tokenizer_requested_;
  mutable absl::StatusOr<const Tokenizer*> tokenizer_;
};

}  // namespace keel

// Tokenises a row of any file format into an example.
#pragma once

#include <memory>
#include <mutex>

#include "framework/core/base/status.h"
#include "framework/input/data/format.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/row_settings.h"

namespace keel {

class ChatEncoder;
class Fields;
struct Field;
struct RowParts;

// Any number of threads may share one encoder. It loads the tokenizer and the chat template lazily,
// at the first row that needs them.
class RowEncoder {
 public:
  RowEncoder(RowSettings settings, RowRules rules);
  ~RowEncoder();

  // Every id in the result is in the vocabulary, and every sequence has at least one scored token.
  // The exception is a document, which may be too short to have one: an empty text gives just the
  // end token.
  absl::StatusOr<OwnedExample> Encode(const Row& row) const;

  const RowRules& rules() const { return rules_; }

 private:
  absl::StatusOr<OwnedExample> Tokenize(const Fields& row, const RowParts& parts) const;
  absl::StatusOr<OwnedExample> FromText(const RowParts& parts) const;
  absl::StatusOr<OwnedExample> FromChat(const Fields& row, const RowParts& parts) const;

  // These load on first use. An error names the field that needed the tokenizer or the template.
  absl::StatusOr<const Tokenizer*> SharedTokenizer(const Field& text) const;
  absl::StatusOr<const ChatEncoder*> SharedChatEncoder(const Field& turns) const;

  RowSettings settings_;
  RowRules rules_;
  mutable std::once_flag tokenizer_requested_;
  mutable absl::StatusOr<const Tokenizer*> tokenizer_;
  mutable std::once_flag chat_requested_;
  mutable absl::StatusOr<std::unique_ptr<ChatEncoder>> chat_;
};

}  // namespace keel

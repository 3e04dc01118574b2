// Tokenises a row of any file format into examples.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/findings.h"
#include "framework/input/data/format.h"
#include "framework/input/data/owned_example.h"
#include "framework/input/data/row_settings.h"

namespace keel {

class ChatEncoder;
class Fields;
struct LabelledSequence;
struct RowParts;

// Any number of threads may share one encoder. It loads the tokenizer and the chat template lazily,
// at the first row that needs them.
class RowEncoder {
 public:
  // No sequence will be kept beyond `max_length` tokens, so the encoder may skip what lies past it.
  // A sequence that it cuts in this way is still longer than that.
  RowEncoder(RowSettings settings, RowRules rules, int64_t max_length = Tokenizer::kAllTokens);
  ~RowEncoder();

  // Returns the row's examples, and adds to `findings`. There is usually one example. There are
  // several where the chat template rewrites earlier turns, and none if the row marks every token
  // as not scored. Every id is in the vocabulary, and every sequence has a scored token, except in
  // a document or a pair with equal sides.
  absl::StatusOr<std::vector<OwnedExample>> Encode(const Row& row, RowFindings& findings) const;

  const RowRules& rules() const { return rules_; }

 private:
  using Examples = std::vector<OwnedExample>;

  absl::StatusOr<Examples> EncodePrompt(const Row& row, RowFindings& findings) const;
  absl::StatusOr<Examples> Tokenize(const Fields& row, const RowParts& parts,
                                    RowFindings& findings) const;
  absl::StatusOr<Examples> FromText(const Fields& row, const RowParts& parts,
                                    RowFindings& findings) const;
  absl::StatusOr<Examples> FromChat(const Fields& row, const RowParts& parts,
                                    RowFindings& findings) const;
  absl::StatusOr<Examples> FromLabelled(const LabelledSequence& sequence,
                                        RowFindings& findings) const;
  // Whether the row has numbers for each token, which must then all be there and in one sequence.
  bool HasTokenNumbers(const Fields& row) const;
  bool HasChatTemplate() const;

  // These load on first use. An error names the field that needed the tokenizer or the template.
  absl::StatusOr<const Tokenizer*> SharedTokenizer(const std::string& name) const;
  absl::StatusOr<const ChatEncoder*> SharedChatEncoder(const std::string& name) const;

  RowSettings settings_;
  RowRules rules_;
  int64_t max_length_;
  mutable std::once_flag tokenizer_requested_;
  mutable absl::StatusOr<const Tokenizer*> tokenizer_;
  mutable std::once_flag template_sought_;
  mutable bool has_chat_template_ = false;
  mutable std::once_flag chat_requested_;
  mutable absl::StatusOr<std::unique_ptr<ChatEncoder>> chat_;
};

}  // namespace keel

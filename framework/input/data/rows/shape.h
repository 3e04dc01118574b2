// Which of a row's keys make its example.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/data/dialects/dialect.h"
#include "framework/input/data/fields.h"
#include "framework/input/data/row_settings.h"

namespace keel {

struct RowParts {
  enum class Form : uint8_t {
    kIds,
    kText,
    kChat,  // Each part is messages, or else the text of one turn.
    kLabelled,
  };

  Form form = Form::kText;
  // None for a document, a whole conversation, or a pair whose sides start with their prompt.
  std::optional<Field> prompt;
  std::vector<Field> responses;
  bool is_document = false;
  LabelledSequence labelled;  // For kLabelled, which has no other parts.
  // Whether a prompt to sample from is a whole conversation, which may end in an answer.
  bool prompt_has_answer = false;
};

inline bool IsSingleResponse(const std::vector<Column>& responses) {
  return responses.size() == 1 && !responses[0].is_list;
}

// docs/data.md gives the order of the shapes.
absl::StatusOr<RowParts> FindParts(const Fields& row, const RowSettings& settings,
                                   const RowRules& rules);

// Finds only the prompt, in a row that may or may not have responses too.
absl::StatusOr<RowParts> FindPrompt(const Fields& row, const RowSettings& settings);

}  // namespace keel

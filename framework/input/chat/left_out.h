// Finds the parts of a conversation that its chat template did not put into the text.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/chat/findings.h"
#include "framework/input/chat/served_turn.h"

namespace keel {

// Compares a conversation with `texts`, the sequences that were rendered from it.
class LeftOut {
 public:
  LeftOut(const ChatTemplate& chat_template, std::vector<std::string_view> texts,
          RowFindings& findings)
      : template_(chat_template), texts_(std::move(texts)), findings_(findings) {}

  // Reports each of the template's variables, such as `tools`, that the texts do not show.
  void CheckVariables(const OrderedJson& variables);

  // Reports the parts of turn `index` that the texts do not show. It is an error if the template
  // passes over the turn's content or its tool calls altogether, since later turns depend on those.
  absl::Status CheckTurn(const Conversation& conversation, size_t index,
                         const Transcript& transcript);

 private:
  bool Shows(std::string_view text) const;
  bool ShowsAllTextIn(const OrderedJson& value) const;
  bool Uses(const std::string& key, const OrderedJson& value) const;
  absl::Status CheckCall(const OrderedJson& call);

  const ChatTemplate& template_;
  std::vector<std::string_view> texts_;
  RowFindings& findings_;
};

}  // namespace keel

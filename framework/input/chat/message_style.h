// Writes a turn as the message that one particular chat template expects.
#pragma once

#include "framework/core/base/ordered_json.h"
#include "framework/input/chat/chat_template.h"
#include "framework/input/chat/conversation.h"

namespace keel {

// Templates disagree about tool use. Most print a call's arguments with `tojson`, and would quote a
// string a second time, but some join them to other text and fail on an object. So the style is
// found by rendering a small conversation in each way.
class MessageStyle {
 public:
  explicit MessageStyle(const ChatTemplate& chat_template);

  OrderedJson MessageOf(const Turn& turn) const;

 private:
  OrderedJson CallOf(OrderedJson call) const;

  // Whether the template writes a block of reasoning itself, from a field, and does not look for
  // one in the content.
  bool needs_reasoning_apart_;
  bool takes_arguments_as_text_ = false;
  // Whether the template needs a call's name and arguments to be under the key "function".
  bool needs_function_key_ = false;
  bool takes_results_as_text_ = false;
};

}  // namespace keel

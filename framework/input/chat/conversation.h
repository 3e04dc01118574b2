// The one form that a conversation has inside Keel, whichever dialect its row was written in.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "framework/core/base/ordered_json.h"

namespace keel {

struct Turn {
  bool operator==(const Turn&) const = default;

  bool is_assistant() const { return role == "assistant"; }
  // The content, or "" if it is not text.
  std::string_view text() const {
    return content.is_string() ? content.get_ref<const std::string&>() : std::string_view();
  }

  std::string role;          // "system", "developer", "user", "assistant", "tool" or "ipython".
  OrderedJson content = "";  // Text. Only a tool's result may be any other JSON value.
  std::string reasoning;     // Empty if there is none, or if it is written inside the content.
  // Tool calls, as the row wrote them. A call's arguments may be an object or JSON in a string.
  std::vector<OrderedJson> calls;
  double weight = 1;  // An assistant's turn of weight 0 is context, and is not scored.
  // The message's other keys, such as `tool_call_id`. The chat template receives them as they are.
  OrderedJson extras = OrderedJson::object();
};

struct Conversation {
  bool IsScored(size_t turn) const {
    return turn >= prompt_turns && turns[turn].is_assistant() && turns[turn].weight > 0;
  }

  // The number of turns up to and including the last scored one, or 0 if none is scored.
  size_t CountThroughLastScored() const {
    size_t count = turns.size();
    while (count > 0 && !IsScored(count - 1)) --count;
    return count;
  }

  std::vector<Turn> turns;
  size_t prompt_turns = 0;  // This many turns at the start are not scored, whoever speaks.
  // What the chat template receives beside the messages, such as `tools` and `enable_thinking`.
  OrderedJson variables = OrderedJson::object();
};

}  // namespace keel

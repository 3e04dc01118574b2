// The messages that a chat template renders.
#pragma once

#include <cstddef>
#include <string>

#include <nlohmann/json.hpp>

#include "framework/input/chat/chat_template.h"

namespace keel {

struct Conversation {
  ChatTemplate::Value messages;  // A list of objects, each with the texts "role" and "content".
  size_t prompt_turns = 0;       // So many come first and are not scored, whoever speaks.
};

inline const std::string& RoleOf(const ChatTemplate::Value& message) {
  return message.at("role").get_ref<const std::string&>();
}

inline const std::string& ContentOf(const ChatTemplate::Value& message) {
  return message.at("content").get_ref<const std::string&>();
}

inline bool IsAssistant(const ChatTemplate::Value& message) {
  return RoleOf(message) == "assistant";
}

}  // namespace keel

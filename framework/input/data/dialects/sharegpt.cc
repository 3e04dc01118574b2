// ShareGPT: {"conversations": [{"from": "human", "value": "..."}, {"from": "gpt", ...}]}.
#include "framework/input/data/dialects/dialect.h"

namespace keel {

Dialect ShareGptDialect() {
  return {.keys = {{Meaning::kConversation, "conversations"},
                   {Meaning::kConversation, "conversation"},
                   {Meaning::kRole, "from"},
                   {Meaning::kContent, "value"}},
          .roles = {{"human", "user"},
                    {"gpt", "assistant"},
                    {"chatgpt", "assistant"},
                    {"model", "assistant"},
                    {"bot", "assistant"}}};
}

}  // namespace keel

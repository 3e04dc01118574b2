// ms-swift's rows. A pair has the chosen answer at the end of `messages` or in `response`, and
// `rejected_response` takes that answer's place.
#include "framework/input/data/dialects/dialect.h"

namespace keel {

Dialect MsSwiftDialect() {
  return {
      .keys = {{Meaning::kPrompt, "query"},
               {Meaning::kChosen, "response"},
               {Meaning::kChosen, "messages"},
               {Meaning::kRejected, "rejected_response"},
               {Meaning::kRejected, "rejected_messages"},
               {Meaning::kWeight, "loss"},
               {Meaning::kWeight, "loss_scale"},
               {Meaning::kMedia, "rejected_images"}},
      .roles = {
          {"tool_call", kToolCallRole}, {"tool_response", "tool"}, {"function_response", "tool"}}};
}

}  // namespace keel

// LLaMA-Factory's additions to ShareGPT and Alpaca. A tool call is a message of its own.
#include "framework/input/data/dialects/dialect.h"

namespace keel {

Dialect LlamaFactoryDialect() {
  return {.keys = {{Meaning::kChosen, "chosen_messages"},
                   {Meaning::kWeight, "loss_weight"},
                   {Meaning::kMedia, "video"},
                   {Meaning::kMedia, "videos"},
                   {Meaning::kMedia, "audio"},
                   {Meaning::kMedia, "audios"}},
          .roles = {{"function_call", kToolCallRole}, {"observation", "tool"}}};
}

}  // namespace keel

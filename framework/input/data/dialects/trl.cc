// The rows of TRL and transformers, whose keys are also the defaults of the [data] section.
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::Status ReadTemplateArguments(const Fields& row, RowContext& context) {
  if (row.HasData("chat_template_kwargs")) {
    KEEL_ASSIGN_OR_RETURN(const Field given, row.Structured("chat_template_kwargs"));
    if (!given.value.is_object()) {
      return InputError(given.name, " must be an object, but is ", Describe(given.value));
    }
    KEEL_ASSIGN_OR_RETURN(const OrderedJson arguments, row.InOrder(given));
    for (const auto& [key, value] : arguments.items()) {
      if (!value.is_null()) context.variables[key] = value;
    }
  }
  return absl::OkStatus();
}

}  // namespace

Dialect TrlDialect() {
  return {.keys = {{Meaning::kResponse, "completion"},
                   {Meaning::kRole, "role"},
                   {Meaning::kContent, "content"},
                   {Meaning::kReasoning, "reasoning_content"},
                   {Meaning::kReasoning, "thinking"},
                   {Meaning::kReasoning, "reasoning"},
                   {Meaning::kMedia, "image"},
                   {Meaning::kMedia, "images"},
                   {Meaning::kMedia, "pixel_values"}},
          .roles = {{"ipython", "ipython"}},
          .read_context = ReadTemplateArguments};
}

}  // namespace keel

// verl's SFT rows, which have `enable_thinking` as a column, and `loss_mask` on a message.
#include "framework/input/data/dialects/dialect.h"

namespace keel {
namespace {

absl::Status ReadEnableThinking(const Fields& row, RowContext& context) {
  constexpr const char* kKey = "enable_thinking";
  if (!row.HasData(kKey) || context.variables.contains(kKey)) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const Field field, row.Data(kKey, ""));
  const Json& value = field.value;
  if (!value.is_boolean() && value != 0 && value != 1) {
    return InputError(field.name, " must be true or false, but is ", Describe(value));
  }
  context.variables[kKey] = value == true || value == 1;
  return absl::OkStatus();
}

}  // namespace

Dialect VerlDialect() {
  return {.keys = {{Meaning::kWeight, "loss_mask"}}, .read_context = ReadEnableThinking};
}

}  // namespace keel

#include "framework/input/data/row_settings.h"

namespace keel {
namespace {

Column ReadColumn(Options& options, const std::string& name, std::string_view help) {
  const std::string option = name + "_key";
  return {.key = options.String(option, name, help),
          .ids_key = name + "_ids",
          .option = "data." + option,
          .default_key = name};
}

}  // namespace

RowSettings RowSettings::Read(Options options) {
  RowSettings settings;
  settings.prompt = ReadColumn(options, "prompt", "The column that holds the prompt");
  settings.response =
      ReadColumn(options, "response", "The column that holds a row's single response");
  settings.chosen =
      ReadColumn(options, "chosen", "The column that holds a preference pair's chosen response");
  settings.rejected = ReadColumn(options, "rejected",
                                 "The column that holds a preference pair's rejected response");
  settings.responses =
      ReadColumn(options, "responses", "The column that holds a list of rollouts for one prompt");
  settings.responses.is_list = true;
  settings.messages = ReadColumn(
      options, "messages", "The column that holds a whole conversation, as a list of messages");
  settings.text = ReadColumn(
      options, "text", "The column that holds a plain-text document, all of which is trained on");
  settings.as_chat = options.Bool(
      "as_chat", false, "Whether to apply the chat template to a plain-text prompt and response");
  return settings;
}

std::vector<Column> RowSettings::ResponseColumns(Responses shape) const {
  if (shape == Responses::kPair) return {chosen, rejected};
  return {shape == Responses::kGroup ? responses : response};
}

}  // namespace keel

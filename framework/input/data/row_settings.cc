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
  settings.prompt = ReadColumn(options, "prompt", "The key of a row's prompt");
  settings.response = ReadColumn(options, "response", "The key of a row's single response");
  settings.chosen = ReadColumn(options, "chosen", "The key of a pair's preferred response");
  settings.rejected = ReadColumn(options, "rejected", "The key of a pair's other response");
  settings.responses = ReadColumn(options, "responses", "The key of a list of rollouts");
  settings.responses.is_list = true;
  settings.messages = ReadColumn(options, "messages", "The key of a whole conversation");
  settings.text = ReadColumn(options, "text", "The key of a document, all of which is scored");
  settings.as_chat = options.Bool(
      "as_chat", false, "Whether a plain prompt and response go through the chat template");
  return settings;
}

std::vector<Column> RowSettings::ResponseColumns(Responses shape) const {
  if (shape == Responses::kPair) return {chosen, rejected};
  return {shape == Responses::kGroup ? responses : response};
}

}  // namespace keel

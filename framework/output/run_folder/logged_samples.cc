#include "framework/output/run_folder/logged_samples.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {
namespace {

std::string PromptAsText(const Json& line) {
  if (!line.contains("prompt"))
    return absl::StrJoin(line.at("prompt_ids").get<std::vector<TokenId>>(), " ");
  const Json& prompt = line["prompt"];
  if (prompt.is_string()) return prompt;
  return absl::StrJoin(prompt, "\n", [](std::string* out, const Json& message) {
    const Json& content = message.at("content");
    absl::StrAppend(out, message.at("role").get<std::string>(), ": ",
                    content.is_string() ? content.get<std::string>() : content.dump());
  });
}

absl::StatusOr<LoggedSample> ParseSample(std::string_view text) try {
  KEEL_ASSIGN_OR_RETURN(const Json line, ParseJsonObject(text));
  LoggedSample sample = {line.at("step"), line.at("split"), line.at("row"), PromptAsText(line)};
  for (size_t i = 0; i < line.at("responses_ids").size(); ++i) {
    LoggedSample::Answer& answer = sample.answers.emplace_back();
    line["responses_ids"].at(i).get_to(answer.ids);
    answer.text = line.contains("responses") ? line["responses"].at(i).get<std::string>()
                                             : absl::StrJoin(answer.ids, " ");
    if (line.contains("rewards") && !line["rewards"].at(i).is_null())
      answer.reward = line["rewards"][i].get<double>();
    answer.finished = line.at("finished").at(i);
  }
  return sample;
} catch (const Json::exception& error) {
  return InputError(error.what());
}

absl::StatusOr<std::vector<LoggedSample>> ReadSamplesBackwards(const fs::path& run,
                                                               bool last_step_only) {
  std::vector<LoggedSample> samples;
  const fs::path path = run / kSamplesFile;
  if (!Exists(path)) return samples;
  KEEL_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  KEEL_ASSIGN_OR_RETURN(std::string_view text, AsUtf8Text(file.bytes(), path));
  text = text.substr(0, text.rfind('\n') + 1);
  while (!(text = absl::StripTrailingAsciiWhitespace(text)).empty()) {
    const size_t start = text.rfind('\n') + 1;
    absl::StatusOr<LoggedSample> sample = ParseSample(text.substr(start));
    text = text.substr(0, start);
    if (!sample.ok())
      return WithContext(sample.status(),
                         absl::StrCat(path.string(), ":", std::ranges::count(text, '\n') + 1));
    if (last_step_only && !samples.empty() && sample->step != samples.front().step) break;
    samples.push_back(*std::move(sample));
  }
  std::ranges::reverse(samples);
  return samples;
}

}  // namespace

absl::StatusOr<std::vector<LoggedSample>> ReadSamples(const fs::path& run) {
  return ReadSamplesBackwards(run, /*last_step_only=*/false);
}

absl::StatusOr<std::vector<LoggedSample>> ReadLastSamples(const fs::path& run) {
  return ReadSamplesBackwards(run, /*last_step_only=*/true);
}

}  // namespace keel

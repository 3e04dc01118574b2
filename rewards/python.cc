// A Python function with TRL's signature, in a child process. python_worker.py is the other end.

#include <algorithm>
#include <set>
#include <utility>

#include <absl/time/clock.h>

#include "framework/core/base/child_process.h"
#include "framework/runtime/rewards/reward.h"

// The path starts at an include folder. ccache sees the directive, and never caches this file.
asm(R"(
  .pushsection .rodata
  .global keel_reward_worker
  .hidden keel_reward_worker
keel_reward_worker:
  .incbin "rewards/python_worker.py"
  .byte 0
  .popsection
)");
extern "C" const char keel_reward_worker[];  // NOLINT(readability-identifier-naming)

namespace keel {
namespace {

// Returns the keyword arguments of the function. A row that lacks a column gets None for it.
Json ArgumentsFor(std::span<const Completion> completions, const std::set<std::string>& columns) {
  Json arguments = Json::object();
  for (const std::string& key : columns) arguments[key] = Json::array_t(completions.size());
  for (size_t i = 0; i < completions.size(); ++i) {
    const Completion& each = completions[i];
    const auto set = [&](const std::string& key, Json value) {
      if (!arguments.contains(key)) arguments[key] = Json::array_t(completions.size());
      arguments[key][i] = std::move(value);
    };
    for (const auto& [key, value] : each.row.columns.items()) set(key, value);
    const Json text = each.text ? Json(*each.text) : Json();
    const bool is_chat = each.row.prompt.is_array();
    set("prompts",
        each.prompt_text && each.row.prompt.is_null() ? Json(*each.prompt_text) : each.row.prompt);
    set("completions", is_chat ? Json::array({{{"role", "assistant"}, {"content", text}}}) : text);
    set("completion_ids", std::vector(each.ids.begin(), each.ids.end()));
  }
  arguments.erase("prompt");
  return arguments;
}

class PythonReward : public Reward {
 public:
  explicit PythonReward(Options& options)
      : function_(options.Path("function",
                               "The function, as FILE.py:NAME or as MODULE:NAME. It has the "
                               "signature of a reward function in TRL")),
        python_(
            options.String("python", "python3", "The Python interpreter that runs the function")),
        timeout_seconds_(options.Positive(
            "timeout_seconds", 300,
            "The function fails if one call takes longer than this many seconds")) {
    if (function_.empty()) {
      options.Refuse("function", "is missing");
    } else if (fs::path(function_).filename().string().find(':') == std::string::npos) {
      options.Refuse("function", "must be of the form FILE.py:NAME");
    }
  }

  bool needs_text() const override { return false; }

  absl::Status CheckRow(const PromptRow& row) override {
    for (const auto& [key, value] : row.columns.items()) columns_.insert(key);
    return absl::OkStatus();
  }

  // Imports can be slow whatever the function's own speed is, so they get at least five minutes.
  absl::Status Start() override {
    KEEL_RETURN_IF_ERROR(worker_.Start({python_, "-c", keel_reward_worker, function_}, {}));
    is_running_ = true;
    return Call(Json(), std::max(timeout_seconds_, 300.0)).status();
  }

  absl::StatusOr<Values> Score(std::span<const Completion> completions) override {
    if (!is_running_) KEEL_RETURN_IF_ERROR(Start());
    KEEL_ASSIGN_OR_RETURN(const Json result,
                          Call(ArgumentsFor(completions, columns_), timeout_seconds_));
    Values values;
    for (const Json& each : result)
      values.push_back(each.is_null() ? std::nullopt : std::optional(each.get<double>()));
    return values;
  }

 private:
  // The worker times itself, so that it can say where it hangs. It is killed soon after in any
  // case.
  absl::StatusOr<Json> Call(Json arguments, double seconds) {
    const Json request = {{"arguments", std::move(arguments)}, {"seconds", seconds}};
    const absl::Time start = absl::Now();
    const absl::StatusOr<std::string> answer =
        worker_.Ask(request.dump() + "\n", '\0', absl::Seconds(seconds + 5));
    if (!answer.ok()) {
      is_running_ = false;
      if (absl::Now() - start < absl::Seconds(seconds)) return answer.status();
      const std::string_view message = answer.status().message();
      return absl::DeadlineExceededError(absl::StrCat(
          "it took longer than timeout_seconds = ", seconds, message.substr(message.find('\n'))));
    }
    KEEL_ASSIGN_OR_RETURN(Json reply, ParseJsonObject(*answer));
    if (reply.contains("error")) return RunError(reply["error"].get<std::string>());
    return absl::StatusOr<Json>(std::in_place, std::move(reply["values"]));
  }

  std::string function_;
  std::string python_;
  double timeout_seconds_;
  std::set<std::string> columns_;  // Of all rows, so that every call has the same arguments.
  ChildProcess worker_;
  bool is_running_ = false;
};
KEEL_REGISTER_REWARD("python", PythonReward, "A Python function with TRL's signature");

}  // namespace
}  // namespace keel

#include "framework/runtime/rewards/reward_sum.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include <ATen/ATen.h>
#include <absl/strings/str_split.h>

#include "framework/compute/collectives/agreement.h"
#include "framework/core/base/status_line.h"
#include "framework/core/registry/named_module.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

absl::StatusOr<RewardSum::Member> ReadRewardMember(const std::string& label,
                                                   const std::string& name, Options options) {
  RewardSum::Member member = {.name = label};
  KEEL_ASSIGN_OR_RETURN(member.reward, Registry<Reward>::Make(name, options));
  member.coefficient =
      options.NonNegative("coefficient", 1, "The factor of this reward in the sum");
  member.counts_errors_as_missing =
      options.Choice("on_error", {"stop", "missing"},
                     "What happens when the reward fails for a response: the run stops, or the "
                     "reward counts as missing") == "missing";
  return member;
}

absl::StatusOr<Reward::Values> ScoreChecked(const RewardSum::Member& member,
                                            std::span<const Completion> completions) {
  // A reward model runs collectives, so a rank cannot recover from an exception by itself.
  if (member.model() != nullptr) return member.reward->Score(completions);
  absl::StatusOr<Reward::Values> values;
  try {
    values = member.reward->Score(completions);
  } catch (const c10::Error& error) {
    return RunError(error.what_without_backtrace());
  } catch (const std::exception& error) {
    return RunError(error.what());
  }
  if (!values.ok()) return values;
  if (values->size() != completions.size()) {
    return RunError("it returned ", Counted(std::ssize(*values), "value"), " for ",
                    Counted(std::ssize(completions), "completion"));
  }
  const auto is_infinite = [](std::optional<double> x) { return std::isinf(x.value_or(0)); };
  if (std::ranges::any_of(*values, is_infinite)) return RunError("it returned an infinite value");
  return values;
}

// Says which reward failed where. With `prints`, the error's lines after its first go to standard
// error, since a message is one line.
std::string DescribeFailure(const RewardSum::Member& member, std::string_view where,
                            const absl::Status& error, bool prints) {
  const std::vector<std::string_view> lines = absl::StrSplit(error.message(), '\n');
  for (size_t i = 1; prints && i < lines.size(); ++i) {
    if (!lines[i].empty()) std::cerr << Printable(lines[i]) << "\n";
  }
  return absl::StrCat("the reward ", Quoted(member.name), " failed ", where, ": ", lines[0]);
}

std::string NameRow(const Completion& completion, int64_t row) {
  const Json& prompt = completion.row.prompt;
  const Json& shown = prompt.is_array() ? prompt.back().at("content") : prompt;
  return absl::StrCat("on row ", row + 1,
                      shown.is_string() ? " (" + Quoted(shown.get<std::string>()) + ")" : "");
}

// If the reward fails on all completions together, it is tried on each alone, to find the rows at
// fault.
absl::StatusOr<Reward::Values> ScoreMember(const RewardSum::Member& member,
                                           std::span<const Completion> completions,
                                           std::span<const int64_t> rows, bool prints) {
  absl::StatusOr<Reward::Values> together = ScoreChecked(member, completions);
  if (together.ok()) return together;
  Reward::Values values(completions.size());
  std::string failure;
  // A reward that hangs on everything must not be waited for once for each completion.
  constexpr int kMostTimeouts = 2;
  int timeouts = 0;
  for (size_t i = 0; i < completions.size() && timeouts < kMostTimeouts; ++i) {
    const auto alone =
        completions.size() == 1 ? together : ScoreChecked(member, completions.subspan(i, 1));
    if (absl::IsDeadlineExceeded(alone.status())) ++timeouts;
    if (alone.ok()) {
      values[i] = alone->front();
    } else if (failure.empty()) {
      failure = DescribeFailure(member, NameRow(completions[i], rows[i]), alone.status(), prints);
      if (!member.counts_errors_as_missing) break;
    }
  }
  if (failure.empty()) {
    if (!absl::IsDeadlineExceeded(together.status()))
      values.assign(completions.size(), std::nullopt);
    failure =
        DescribeFailure(member,
                        absl::StrCat("on ", completions.size(), " completions together, from row ",
                                     rows.front() + 1, " on, though on none alone"),
                        together.status(), prints);
  }
  if (!member.counts_errors_as_missing)
    return RunError(failure,
                    ". With on_error = \"missing\" among its options, the run would go on");
  if (prints)
    StatusLine(stderr).Print(Labelled("warning", failure + ". A value that failed is missing"));
  return values;
}

}  // namespace

absl::StatusOr<RewardSum> RewardSum::Read(Options options) {
  constexpr std::string_view kHelp =
      "The reward for sampled responses, or a list of rewards to sum. Each member of a list has "
      "its "
      "options in the table [reward.NAME]";
  RewardSum sum;
  if (!options.HasList("name")) {
    const std::string name = options.String("name", "", kHelp);
    if (name.empty()) return sum;
    KEEL_ASSIGN_OR_RETURN(sum.members_.emplace_back(), ReadRewardMember(name, name, options));
    return sum;
  }
  const std::vector<std::string> labels = options.Strings("name", {}, kHelp);
  for (const std::string& label : labels) {
    KEEL_RETURN_IF_ERROR(CheckMemberName("reward", label, labels));
    Options own = options.Table(label);
    const std::string name =
        own.String("name", label, "The reward that this member of the sum uses");
    KEEL_ASSIGN_OR_RETURN(sum.members_.emplace_back(), ReadRewardMember(label, name, own));
  }
  return sum;
}

absl::Status RewardSum::CheckRow(const PromptRow& row) const {
  for (const Member& member : members_) {
    const absl::Status status = member.reward->CheckRow(row);
    if (!status.ok() && !member.counts_errors_as_missing)
      return InputError("for the reward ", Quoted(member.name), ", ", status.message());
  }
  return absl::OkStatus();
}

absl::Status RewardSum::Start(const ParallelState& state, const EngineSettings& settings) const {
  for (const Member& member : members_) {
    absl::Status status;
    if (ModelReward* model = member.model()) {
      status = model->Load(state, settings);
    } else if (state.world.rank() == 0) {
      status = member.reward->Start();
    }
    if (!status.ok())
      status = InputError(DescribeFailure(member, "to start", status, /*prints=*/true));
    KEEL_RETURN_IF_ERROR(Agree(state.world, status));
  }
  return absl::OkStatus();
}

// Only rank 0 writes values and the others leave zeros, so an all-reduce shares them.
absl::StatusOr<std::vector<std::vector<double>>> RewardSum::Score(
    std::span<const Completion> completions, std::span<const int64_t> rows,
    const Group& world) const {
  std::vector<std::vector<double>> parts(completions.size());
  if (completions.empty()) return parts;
  const bool is_first = world.rank() == 0;
  for (const Member& member : members_) {
    absl::StatusOr<Reward::Values> values = Reward::Values();
    if (is_first || member.model() != nullptr)
      values = ScoreMember(member, completions, rows, is_first);
    if (const absl::Status agreed = Agree(world, values.status()); !agreed.ok())
      return OfAllRanks(agreed);
    const at::Tensor shared = at::zeros({std::ssize(completions)}, at::kDouble);
    auto* numbers = shared.data_ptr<double>();
    for (size_t i = 0; is_first && i < parts.size(); ++i) numbers[i] = (*values)[i].value_or(NAN);
    world.AllReduce(shared).Wait();
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(numbers[i]);
  }
  return parts;
}

double RewardSum::Total(std::span<const double> parts) const {
  std::optional<double> total;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!std::isnan(parts[i])) total = total.value_or(0) + members_[i].coefficient * parts[i];
  }
  return total.value_or(NAN);
}

}  // namespace keel

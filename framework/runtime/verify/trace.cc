#include "framework/runtime/verify/trace.h"

#include <cmath>
#include <set>

#include <absl/strings/str_format.h>

#include "framework/output/run_folder/logged_samples.h"
#include "framework/runtime/job/record_trace.h"
#include "framework/runtime/verify/updates.h"
#include "framework/runtime/weights/safetensors.h"

namespace keel {
namespace {

// A number smaller than this is compared absolutely, because its true value may be 0.
constexpr double kAbsoluteFloor = 1e-2;

double Norm(const at::Tensor& x) {
  return at::linalg_vector_norm(x.to(at::kDouble)).item<double>();
}

class Comparison {
 public:
  explicit Comparison(const TraceRules& rules) : rules_(rules) {}

  // Compares the keys for which `wanted` holds.
  void Scalars(int64_t step, const Metrics& expected, const Metrics& actual,
               bool (*wanted)(std::string_view key)) {
    std::set<std::string> seen;
    for (const Metrics* side : {&expected, &actual}) {
      for (const auto& [key, unused] : side->entries()) {
        if (IsPerformanceKey(key) || !wanted(key) || !seen.insert(key).second) continue;
        const auto spell = [&](const Metrics& metrics) {
          const std::optional<double> value = metrics.Find(key);
          return value ? ExactNumber(*value) : "missing";
        };
        const double a = expected.Find(key).value_or(NAN);
        const double b = actual.Find(key).value_or(NAN);
        const bool judged =
            rules_.judges_all_metrics || key == "loss" || key == "eval/loss" || key == "grad_norm";
        Note(key == "loss" ? result_.loss : result_.metrics,
             std::abs(a - b) / (std::abs(a) + kAbsoluteFloor),
             absl::StrCat("at step ", step, ", ", key, " is ", spell(actual), ", against ",
                          spell(expected), " on one rank"),
             judged);
      }
    }
  }

  // Samples have no tolerance, since one other token changes all that follows.
  void Samples(int64_t step, std::string_view split, const std::vector<LoggedSample>& expected,
               const std::vector<LoggedSample>& actual) {
    for (size_t i = 0; i < expected.size(); ++i) {
      const LoggedSample& wanted = expected[i];
      if (wanted.step != step || wanted.split != split) continue;
      for (size_t j = 0; j < wanted.answers.size(); ++j) {
        ++result_.samples;
        const bool is_there =
            i < actual.size() && actual[i].row == wanted.row && j < actual[i].answers.size();
        if (is_there && actual[i].answers[j].ids == wanted.answers[j].ids) continue;
        ++result_.differing_samples;
        if (result_.first) continue;
        result_.first = absl::StrCat("at step ", step, ", response ", j + 1, " to row ", wanted.row,
                                     " of data.", split, " is ",
                                     is_there ? Quoted(actual[i].answers[j].text) : "missing",
                                     ", against ", Quoted(wanted.answers[j].text), " on one rank");
      }
    }
  }

  absl::Status Gradients(int64_t step, const fs::path& expected_path, const fs::path& actual_path) {
    KEEL_ASSIGN_OR_RETURN(const auto expected, SafetensorsFile::Open(expected_path));
    KEEL_ASSIGN_OR_RETURN(const auto actual, SafetensorsFile::Open(actual_path));
    double whole = 0;
    for (const auto& [name, tensor] : expected.tensors()) whole = std::hypot(whole, Norm(tensor));
    const double floor = whole < kAbsoluteFloor ? kAbsoluteFloor : 1e-3 * whole;
    for (const auto& [name, tensor] : expected.tensors()) {
      const at::Tensor& other = actual.tensors().at(name);
      const double distance = Norm(tensor.to(at::kDouble) - other);
      const double norm = Norm(tensor);
      Note(result_.gradients, distance / (norm + floor),
           absl::StrFormat("at step %d, the gradient of %s is off by %.3g; its norm is %.6g, "
                           "against %.6g on one rank",
                           step, name, distance, Norm(other), norm));
    }
    return absl::OkStatus();
  }

  void Updates(const std::vector<UpdateDifference>& updates) {
    double whole = 0;
    for (const UpdateDifference& update : updates) whole = std::hypot(whole, update.norm);
    for (const auto& [name, norm, excess] : updates) {
      Note(result_.updates, excess == 0 ? 0 : excess / (norm + 1e-3 * whole),
           absl::StrFormat("the update of %s is off by %.3g more than rounding explains; its norm "
                           "is %.6g on one rank",
                           name, excess, norm));
    }
  }

  const TraceDifference& result() const { return result_; }

 private:
  void Note(double& figure, double difference, std::string description, bool judged = true) {
    if (difference > figure || std::isnan(difference)) figure = difference;
    const bool fails = std::isnan(difference) || (judged && difference > rules_.tolerance);
    if (fails && !result_.first) result_.first = std::move(description);
  }

  TraceRules rules_;
  TraceDifference result_;
};

bool FollowsGradients(std::string_view key) {
  return key == "grad_norm" || key == kWeightsDigestKey || key.starts_with("eval/");
}
bool PrecedesGradients(std::string_view key) { return !FollowsGradients(key); }

}  // namespace

absl::StatusOr<TraceDifference> CompareTraces(const fs::path& expected, const fs::path& actual,
                                              const TraceRules& rules) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<Metrics> wanted, ReadMetrics(expected / kMetricsFile));
  KEEL_ASSIGN_OR_RETURN(const std::vector<Metrics> got, ReadMetrics(actual / kMetricsFile));
  KEEL_CHECK(!wanted.empty() && wanted.size() == got.size());
  KEEL_ASSIGN_OR_RETURN(const std::vector<LoggedSample> wanted_samples, ReadSamples(expected));
  KEEL_ASSIGN_OR_RETURN(const std::vector<LoggedSample> got_samples, ReadSamples(actual));
  Comparison compare(rules);
  std::vector<double> rates;
  for (int64_t step = 1; step <= std::ssize(wanted); ++step) {
    compare.Samples(step, "train", wanted_samples, got_samples);
    compare.Scalars(step, wanted[step - 1], got[step - 1], PrecedesGradients);
    KEEL_RETURN_IF_ERROR(
        compare.Gradients(step, expected / GradientsFile(step), actual / GradientsFile(step)));
    compare.Samples(step, "eval", wanted_samples, got_samples);
    compare.Scalars(step, wanted[step - 1], got[step - 1], FollowsGradients);
    rates.push_back(wanted[step - 1].Find("lr").value_or(0));
  }
  KEEL_ASSIGN_OR_RETURN(const std::vector<UpdateDifference> updates,
                        CompareUpdates(expected, actual, rates, rules.optimizer_eps));
  compare.Updates(updates);
  return compare.result();
}

}  // namespace keel

#include "framework/runtime/verify/updates.h"

#include <cmath>
#include <limits>
#include <string_view>

#include <ATen/ATen.h>

#include "framework/compute/kernels/autograd.h"
#include "framework/runtime/job/record_trace.h"
#include "framework/runtime/job/save_model.h"
#include "framework/runtime/weights/safetensors.h"
#include "framework/training/architecture/name_patterns.h"

namespace keel {
namespace {

constexpr std::string_view kInitialWeights = "initial.safetensors";

// Parameters are compared in parts, so that the float64 temporaries stay small.
constexpr int64_t kPartElements = 1 << 18;

struct ParameterPart {
  at::Tensor In(const SafetensorsFile& file) const {
    return file.tensors().at(name).flatten().slice(0, begin, begin + kPartElements).to(at::kDouble);
  }

  std::string name;
  int64_t begin = 0;
};

struct TracedStep {
  double rate = 0;
  SafetensorsFile expected_gradients;
  SafetensorsFile actual_gradients;
};

// Returns how far apart each weight can rightly end, given how the two runs' gradients differ.
// `rounding` is how far apart one update's rounding can leave each weight.
at::Tensor AllowanceOf(const ParameterPart& part, const std::vector<TracedStep>& steps,
                       const at::Tensor& rounding, std::optional<double> eps) {
  at::Tensor allowance = at::zeros_like(rounding);
  // The difference in one step's update at a rate of 1. Momentum carries it into later steps.
  at::Tensor carried = at::zeros_like(rounding);
  for (const TracedStep& step : steps) {
    const at::Tensor gradient = part.In(step.expected_gradients);
    const at::Tensor error = (part.In(step.actual_gradients) - gradient).abs();
    if (eps) {
      // Adam's numerator and denominator are each off by up to the gradient's relative error.
      carried = at::maximum(carried, 2 * error / (gradient.abs() + *eps));
    } else {
      carried += error;
    }
    if (step.rate > 0) allowance += step.rate * carried + rounding;
  }
  return allowance;
}

}  // namespace

absl::Status WriteInitialWeights(const Job& job, const fs::path& folder) {
  KEEL_ASSIGN_OR_RETURN(const Engine::ModelInput input, job.Open(job.model));
  const Model model = input.architecture->Build({});
  KEEL_ASSIGN_OR_RETURN(SafetensorsWriter writer,
                        SafetensorsWriter::Create(folder / kInitialWeights, ParameterShapes(model),
                                                  WideType(job.settings.engine.type)));
  for (const Parameter* parameter : TrainedParameters(model))
    KEEL_RETURN_IF_ERROR(writer.Append(input.weights(*parameter)));
  return absl::OkStatus();
}

absl::StatusOr<std::vector<UpdateDifference>> CompareUpdates(const fs::path& expected,
                                                             const fs::path& actual,
                                                             std::span<const double> rates,
                                                             std::optional<double> eps) {
  KEEL_ASSIGN_OR_RETURN(const auto initial, SafetensorsFile::Open(expected / kInitialWeights));
  KEEL_ASSIGN_OR_RETURN(const auto wanted, SafetensorsFile::Open(expected / kFinalWeights));
  KEEL_ASSIGN_OR_RETURN(const auto got, SafetensorsFile::Open(actual / kFinalWeights));
  std::vector<TracedStep> steps(rates.size());
  for (int64_t i = 0; i < std::ssize(rates); ++i) {
    const std::string file = GradientsFile(i + 1);
    steps[i].rate = rates[i];
    KEEL_ASSIGN_OR_RETURN(steps[i].expected_gradients, SafetensorsFile::Open(expected / file));
    KEEL_ASSIGN_OR_RETURN(steps[i].actual_gradients, SafetensorsFile::Open(actual / file));
  }

  std::vector<UpdateDifference> differences;
  for (const auto& [name, tensor] : wanted.tensors()) {
    const bool in_float64 =
        tensor.scalar_type() == at::kDouble && got.tensors().at(name).scalar_type() == at::kDouble;
    const double precision =
        in_float64 ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
    double update_squares = 0;
    double excess_squares = 0;
    for (ParameterPart part = {name}; part.begin < tensor.numel(); part.begin += kPartElements) {
      const at::Tensor before = part.In(initial);
      const at::Tensor after = part.In(wanted);
      const at::Tensor rounding = precision * at::maximum(before.abs(), after.abs());
      const at::Tensor excess =
          (part.In(got) - after).abs() - AllowanceOf(part, steps, rounding, eps);
      update_squares += (after - before).square().sum().item<double>();
      excess_squares += excess.clamp_min(0).square().sum().item<double>();
    }
    differences.push_back({name, std::sqrt(update_squares), std::sqrt(excess_squares)});
  }
  return differences;
}

}  // namespace keel

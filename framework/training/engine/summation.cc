#include "framework/training/engine/summation.h"

#include "framework/training/engine/gradient_norm.h"
#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/parameter_copies.h"

namespace keel {

void Summation::SumGradients(const ModelRunner& runner) const {
  runner.store().FinishGradients();
  SumGradientsOfCopies(runner, runner.store().slices());
}

at::Tensor Summation::NormOfGradients(const ModelRunner& runner) const {
  return GradientNorm(runner);
}

}  // namespace keel

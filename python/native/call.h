// One call of a Python loss: the object behind keel.TokenScores and its subclasses.
#pragma once

#include <exception>

#include <torch/csrc/utils/pybind.h>

#include "framework/training/objective/loss.h"

namespace keel::python {

struct Call {
  // Those that the loss's scope lacks are null. All are null once the loss has returned.
  const TokenScores* tokens = nullptr;
  const SequenceScores* sequences = nullptr;
  const BatchScores* batch = nullptr;
  // What one of their methods threw. It ends the loss, even if the Python code catches it.
  std::exception_ptr failure;
};

void BindCall(pybind11::module_& module);

}  // namespace keel::python

// Converts between the Python package's plain data and Keel's. The caller must hold the GIL.
#pragma once

#include <torch/csrc/utils/pybind.h>

#include "framework/training/objective/loss.h"

namespace keel::python {

// Declares a list of keel._options.Option, and returns their values by key.
pybind11::dict ReadOptions(pybind11::handle declared, Options& options);

Needs ToNeeds(pybind11::handle needs);

// `terms` is the list that a keel.Terms has collected.
void AddTerms(pybind11::handle terms, Terms& out);

}  // namespace keel::python

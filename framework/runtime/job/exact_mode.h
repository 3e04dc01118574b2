// What run.exact asks of a job's settings, its models and its process.
#pragma once

#include <string>
#include <vector>

#include "framework/compute/kernels/choice.h"
#include "framework/runtime/job/settings.h"

namespace keel {

// Reads run.exact.
Exactness ReadExactness(Options run);

// Call this once all sections are read. It refuses settings that cannot be exact, and fixes those
// that Keel would otherwise choose by the layout. Without exact mode it does nothing.
absl::Status FitSettingsToExactMode(const Config& config, Settings& settings);

// Returns an error if the layout cannot run these models exactly.
absl::Status CheckExactLayout(const Settings& settings, const std::vector<ModelShape>& shapes);

// For full exact mode, tells ATen and MKL to use the same instructions on every processor. They
// read that once, so call this before any tensor is computed. Child processes inherit it.
void PinMathLibraries(const Settings& settings);

// Like ChooseKernels. Full exact mode has its own set, and it is an error if one of those cannot
// run.
absl::StatusOr<KernelChoice> ChooseKernelsFor(const Settings& settings, const KernelUse& use);

// Returns the mode, with the settings that must stay the same for the bits to stay the same. It is
// empty without exact mode.
std::string DescribeExactMode(const Settings& settings);

}  // namespace keel

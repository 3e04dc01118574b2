// Freezes some parameters of any architecture.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "framework/training/architecture/model.h"

namespace keel {

// Returns `architecture` with the parameters frozen that match one of the patterns.
std::shared_ptr<const Architecture> WithFrozen(std::shared_ptr<const Architecture> architecture,
                                               std::vector<std::string> patterns);

}  // namespace keel

// Where `keel generate` takes its prompts from.
#pragma once

#include "framework/core/config/config.h"
#include "tools/cli/commands.h"

namespace keel {

// Makes data.train the prompts that `generate` asks for, so that ranks need only the config. A
// prompt from the command line is written to the folder `scratch`.
absl::Status SetPrompts(const GenerateArguments& generate, const fs::path& scratch, Config& config);

}  // namespace keel

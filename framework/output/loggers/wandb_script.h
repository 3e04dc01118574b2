// The text of wandb_script.py, carried in the binary.
#pragma once

namespace keel {

extern "C" const char keel_wandb_script[];

}  // namespace keel

// Tells an address on the Hugging Face hub from a path.
#pragma once

#include <string_view>

namespace keel {

// Whether `text` starts like an hf:// address. The rest of it is not validated.
inline bool IsHubUrl(std::string_view text) { return text.starts_with("hf://"); }

}  // namespace keel

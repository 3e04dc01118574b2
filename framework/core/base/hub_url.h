// Tells an address on the Hugging Face hub from a path.
#pragma once

#include <string_view>

namespace keel {

// Whether `text` is meant as an hf:// address, rightly spelled or not.
inline bool IsHubUrl(std::string_view text) { return text.starts_with("hf://"); }

}  // namespace keel

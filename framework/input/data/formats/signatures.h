// What the first bytes of a file say about it.
#pragma once

#include <string_view>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

inline constexpr std::string_view kParquetSignature = "PAR1";
inline constexpr std::string_view kMegatronSignature{"MMIDIDX\0\0", 9};

// The input error "cannot read FILE: PROBLEM".
absl::Status Unreadable(const fs::path& path, std::string_view problem);

// Names the kinds of file that are often taken for data, and that no format reads.
absl::Status RefuseForeignFile(std::string_view bytes, const fs::path& path);

}  // namespace keel

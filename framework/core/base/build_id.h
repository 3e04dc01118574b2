// Identifies the build of Keel's library.
#pragma once

#include <string>

namespace keel {

// Returns the linker's hash of the library's code, in hex. Installing or stripping the library does
// not change it.
std::string BuildId();

}  // namespace keel

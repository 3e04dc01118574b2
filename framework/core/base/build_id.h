// Which build of Keel's library this is.
#pragma once

#include <string>

namespace keel {

// The linker's hash of the library's code, in hex. Installing or stripping it changes nothing.
std::string BuildId();

}  // namespace keel

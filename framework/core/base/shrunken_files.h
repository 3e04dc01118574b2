// An error message for a file that becomes shorter while it is memory-mapped.
#pragma once

namespace keel {

// Reading a mapped page that is no longer in its file raises SIGBUS. After this call, the process
// then prints the file's name and exits with status 2, without running destructors. Any other
// SIGBUS still kills it.
void ExitIfAMappedFileShrinks();

}  // namespace keel

// The `keel` command line. The C++ program and the Python package both run it.
#pragma once

namespace keel {

// Returns the exit status.
int RunCommandLine(int argc, char** argv);

}  // namespace keel

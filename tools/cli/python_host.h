// Tells the command that it runs inside a Python interpreter, and not as a program of its own.
#pragma once

#include <string>
#include <vector>

namespace keel {

// Returns the words that start this same command again, such as {"/bin/python", "-m", "keel"}. It
// is empty for the C++ program. The Python package sets it before the command runs.
inline std::vector<std::string>& PythonHost() {
  static auto* words = new std::vector<std::string>;
  return *words;
}

}  // namespace keel

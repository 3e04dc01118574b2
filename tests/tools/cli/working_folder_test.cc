// The command takes no code from the folder that it is started in.

#include "tests/support/host/command.h"

namespace keel {
namespace {

TEST_F(CommandTest, NoLibraryIsLoadedFromTheWorkingFolder) {
  // An empty entry in this variable would ask the loader for the working folder.
  const ScopedVariable search_path("LD_LIBRARY_PATH", std::nullopt);
  // The loader gives up if it finds one of these, since none is a library.
  for (const char* name : {"libz.so.1", "libstdc++.so.6", "libc.so.6", "libc10.so", "libkeel.so"})
    folder_.Write(name, "This text stands where a library's header would be.");
  EXPECT_THAT(MustKeel("--version"), testing::StartsWith("Keel "));
}

}  // namespace
}  // namespace keel

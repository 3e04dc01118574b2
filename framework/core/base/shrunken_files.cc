// The code in this file runs in a signal handler, so it neither allocates nor locks.
#include "framework/core/base/shrunken_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <charconv>
#include <climits>
#include <csignal>
#include <cstdint>
#include <memory>
#include <string_view>
#include <tuple>

#include "framework/core/base/files.h"

namespace keel {
namespace {

using MapsLine = std::array<char, PATH_MAX + 256>;

// Takes a line of /proc/self/maps, such as "7f00-7f80 r--p 00000000 08:01 42  /data/rows.jsonl".
// Returns its path if the line describes a read-only mapping that holds `address`.
std::string_view PathIfItHolds(std::string_view line, uintptr_t address) {
  const char* const first = std::to_address(line.begin());
  const char* const last = std::to_address(line.end());
  uintptr_t begin = 0;
  uintptr_t end = 0;
  const char* const dash = std::from_chars(first, last, begin, 16).ptr;
  if (dash == last) return {};
  const std::string_view rest(std::from_chars(dash + 1, last, end, 16).ptr, last);
  const size_t path = rest.find('/');
  const bool holds = address >= begin && address < end && rest.starts_with(" r-");
  return holds && path != std::string_view::npos ? rest.substr(path) : std::string_view();
}

// Returns a view into `line`, which is empty if no file is mapped at `address`.
std::string_view FileMappedAt(uintptr_t address, MapsLine& line) {
  const Descriptor maps(open("/proc/self/maps", O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> chunk{};
  size_t length = 0;
  for (ssize_t count = 0; (count = read(maps.get(), chunk.data(), chunk.size())) > 0;) {
    for (const char c : std::string_view(chunk.data(), count)) {
      if (c == '\n') {
        const std::string_view path = PathIfItHolds({line.data(), length}, address);
        if (!path.empty()) return path;
        length = 0;
      } else if (length < line.size()) {
        line[length++] = static_cast<unsigned char>(c) < ' ' ? '?' : c;
      }
    }
  }
  return {};
}

void OnBusError(int number, siginfo_t* info, void* /*context*/) {
  // Many threads may be reading the file, and only the first one reports.
  static std::atomic<bool> is_reported = false;
  if (is_reported.exchange(true)) {
    while (true) pause();
  }
  MapsLine line{};
  const bool is_fault = info->si_code > 0;  // Otherwise a process sent the signal.
  const std::string_view path =
      is_fault ? FileMappedAt(reinterpret_cast<uintptr_t>(info->si_addr), line) : "";
  if (path.empty()) {
    std::ignore = std::signal(number, SIG_DFL);
    std::ignore = std::raise(number);
    return;
  }
  const std::array<std::string_view, 3> pieces = {
      "keel: cannot read ", path,
      ": it was emptied or cut short while Keel was using it, or its file system failed\n"};
  for (const std::string_view piece : pieces) {
    std::ignore = write(STDERR_FILENO, piece.data(), piece.size());
  }
  _exit(2);
}

}  // namespace

void ExitIfAMappedFileShrinks() {
  struct sigaction action{};
  action.sa_sigaction = OnBusError;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGBUS, &action, nullptr);
}

}  // namespace keel

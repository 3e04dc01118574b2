#include "framework/runtime/launch/torchrun_process.h"

#include <unistd.h>

#include <fstream>
#include <string>

#include "framework/core/base/status.h"
#include "framework/runtime/launch/variable.h"

namespace keel {
namespace {

// torchrun gives this variable to every process that it starts.
constexpr const char* kRunIdVariable = "TORCHELASTIC_RUN_ID";

// Returns 0 if the process has no visible parent.
pid_t ParentOfProcess(pid_t pid) {
  std::ifstream status(absl::StrCat("/proc/", pid, "/status"));
  pid_t parent = 0;
  for (std::string word; status >> word;) {
    if (word == "PPid:" && status >> parent) break;
  }
  return parent;
}

}  // namespace

std::optional<TorchrunProcess> TorchrunProcess::Find() {
  if (!Variable(kRunIdVariable).is_set()) return std::nullopt;
  // A wrapper script has the variable too, so torchrun is the nearest ancestor without it.
  for (pid_t pid = getppid(); pid > 0; pid = ParentOfProcess(pid)) {
    if (const TorchrunProcess found(pid); !found.StartedWith(kRunIdVariable)) return found;
  }
  return std::nullopt;
}

// When a process ends, its children get another parent at once. So this is right even while
// torchrun is a zombie, and after its id has been reused.
bool TorchrunProcess::HasEnded() const {
  pid_t pid = getppid();
  while (pid > 0 && pid != pid_) pid = ParentOfProcess(pid);
  return pid != pid_;
}

// This file keeps the environment as it was when the program started.
bool TorchrunProcess::StartedWith(std::string_view variable) const {
  std::ifstream entries(absl::StrCat("/proc/", pid_, "/environ"));
  const std::string start = absl::StrCat(variable, "=");
  for (std::string entry; std::getline(entries, entry, '\0');) {
    if (entry.starts_with(start)) return true;
  }
  return false;
}

}  // namespace keel

// The torchrun process that started this one, directly or through wrapper scripts.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string_view>

namespace keel {

class TorchrunProcess {
 public:
  // Returns nullopt if torchrun did not start this process. Setting RANK and the like by hand does
  // not count, since the shell that did so may exit while the job goes on.
  static std::optional<TorchrunProcess> Find();

  bool HasEnded() const;

  // Whether torchrun had this environment variable when it started. That tells a variable which
  // the user set from one which torchrun added for its ranks.
  bool StartedWith(std::string_view variable) const;

 private:
  explicit TorchrunProcess(pid_t pid) : pid_(pid) {}

  pid_t pid_;
};

}  // namespace keel

// What each subcommand does. Nothing here needs libtorch's headers or the argument parser's.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/status.h"

namespace keel {

struct ConfigArguments {
  fs::path file;
  std::vector<std::string> overrides;
};

struct GenerateArguments {
  std::string split = "train";
  std::optional<std::string> prompt;
};

struct VerifyArguments {
  std::vector<std::string> layouts;
  std::optional<double> tolerance;
  std::optional<bool> shrink;
  bool json = false;
};

struct PlanArguments {
  int ranks = 0;  // 0 means as many as the config's layout has.
  double memory_bytes = 0;
  double margin = 0.1;
  int ranks_per_node = 8;
  double flops_per_byte = 2000;
  double network_slowdown = 5;
  double mfu = 0.4;
  int64_t examples = 0;  // 0 if it is not known.
  bool all = false;
  bool json = false;
};

absl::Status TrainCommand(const ConfigArguments& arguments);
absl::Status PrepareCommand(const ConfigArguments& arguments);
absl::Status EvalCommand(const ConfigArguments& arguments);
absl::Status GenerateCommand(const ConfigArguments& arguments, const GenerateArguments& generate);
absl::Status VerifyCommand(const ConfigArguments& arguments, const VerifyArguments& verify);
absl::Status PlanCommand(const ConfigArguments& arguments, PlanArguments plan);
absl::Status InspectCommand(const ConfigArguments& arguments, bool json, int64_t count);
absl::Status ListCommand(const std::string& kind, const std::string& name,
                         const std::vector<std::string>& plugins);
absl::Status NewLossCommand(const std::string& name, const std::string& scope, bool in_python);
absl::Status DoctorCommand();

// Runs one rank in a process that the launcher started. It exits the process instead of returning.
[[noreturn]] void RankCommand(const fs::path& folder, int task, int index);

// Prints an error, and returns the exit status for it.
int Conclude(const absl::Status& status);

// Returns text such as "Keel 1.2.3 (libtorch 2.10.0)".
std::string Version();

}  // namespace keel

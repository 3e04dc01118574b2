#include "framework/runtime/job/run_settings.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "framework/compute/device/float_types.h"
#include "framework/core/registry/registry.h"

namespace keel {
namespace {

fs::path UsualCacheFolder() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "keel"}, {"HOME", ".cache/keel"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') return fs::path(value) / below;
  }
  return fs::absolute(".cache/keel");
}

void ReadDevice(Options run, RunSettings& settings, EngineSettings& engine) {
  std::vector<std::string> names = Registry<Device>::Names();
  if (std::ranges::count(names, "cuda") == 0) names.emplace_back("cuda");
  std::ranges::sort(names);
  names.insert(names.begin(), "auto");
  const std::string name =
      run.Choice("device", names, "Where to compute; auto takes a GPU if it can");
  const auto device = FindDevice(name);
  settings.device_problem = device.status();
  settings.device_name = name;
  engine.device_kind = device.ok() ? *device : *FindDevice("cpu");
  settings.deterministic = run.Bool(
      "deterministic", true,
      "On a GPU, sums in a fixed order so that a run repeats bit for bit; false is faster");
  settings.memory_bytes =
      0x1p30 * run.NonNegative("memory_gib", 0,
                               "The GPU memory from which each rank's default micro-batches are "
                               "sized; 0 takes the whole GPU's");
  for (const auto& [kind, family] : KernelFamily::All()) {
    const std::string override_name =
        run.Table("kernels").String(kind, "auto", "A kernel that `keel doctor` lists, or plain");
    if (override_name != "auto") settings.kernels[std::string(kind)] = override_name;
  }
  const bool profiles = run.Bool("profile", false, "Writes a Chrome trace of one step to profile/");
  const int64_t step = run.Int("profile_step", 3, {.min = 1},
                               "Which, counted from where the job starts; at most its last");
  settings.profiled_step = profiles ? step : 0;
}

}  // namespace

RunSettings RunSettings::Read(Options run, EngineSettings& engine) {
  RunSettings settings;
  settings.dir = run.OutputPath("dir", "The run folder; by default runs/ and the config's name");
  settings.cache_dir = run.Path("cache_dir", "For what runs share; by default ~/.cache/keel");
  if (settings.cache_dir.empty()) settings.cache_dir = UsualCacheFolder();
  settings.seed = run.Int("seed", 0, {.min = 0, .max = std::numeric_limits<int64_t>::max()},
                          "Decides new weights and the order of the data");
  ReadDevice(run, settings, engine);
  engine.type = TypeNamed(
      run.Choice("dtype", {"float32", "float64", "bfloat16"},
                 "The type to compute in; weights and gradients are kept in float32 or wider"));
  settings.threads = static_cast<int>(
      run.Int("threads", 0, {.min = 0, .max = 4096},
              "Threads for each rank; 0 takes OMP_NUM_THREADS, or else shares the cores"));
  engine.peak_flops = run.NonNegative(
      "peak_flops", 0,
      "One rank's operations a second, for perf/mfu; 0 takes a GPU's rating, or times a product");
  settings.max_restarts =
      static_cast<int>(run.Int("max_restarts", 0, {.min = 0},
                               "How often local ranks that fail go on from the last checkpoint"));
  settings.step_timeout =
      std::chrono::seconds(run.Int("step_timeout_seconds", 0, {.min = 0},
                                   "A step that takes longer ends the job; 0 for no limit"));
  ReadJoinsOutsideLauncher(run);
  return settings;
}

bool ReadJoinsOutsideLauncher(Options run) {
  return run.Choice("launcher", {"auto", "local"},
                    "auto joins a torchrun or Slurm job; local starts its own ranks even there") ==
         "auto";
}

}  // namespace keel

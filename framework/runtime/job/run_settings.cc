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
      run.Choice("device", names, "The device to compute on; auto uses a GPU if one is available");
  const auto device = FindDevice(name);
  settings.device_problem = device.status();
  settings.device_name = name;
  engine.device_kind = device.ok() ? *device : *FindDevice("cpu");
  settings.deterministic = run.Bool("deterministic", true,
                                    "Whether GPU kernels sum in a fixed order, so that a run "
                                    "repeats bit for bit; false is faster");
  settings.memory_bytes =
      0x1p30 *
      run.NonNegative("memory_gib", 0,
                      "The GPU memory per rank, in GiB, from which the default micro-batch size is "
                      "chosen; 0 uses the rank's share of the whole GPU");
  for (const auto& [kind, family] : KernelFamily::All()) {
    const std::string override_name = run.Table("kernels").String(
        kind, "auto",
        "The kernel for this operation: a name that `keel doctor` lists, plain for the reference "
        "kernel, or auto to let Keel choose");
    if (override_name != "auto") settings.kernels[std::string(kind)] = override_name;
  }
  const bool profiles =
      run.Bool("profile", false,
               "Whether to write a Chrome trace of one step to profile/ in the run folder");
  const int64_t step = run.Int("profile_step", 3, {.min = 1},
                               "The step that run.profile traces, counted from where the job "
                               "starts or resumes. A shorter job traces its last step");
  settings.profiled_step = profiles ? step : 0;
}

}  // namespace

RunSettings RunSettings::Read(Options run, EngineSettings& engine) {
  RunSettings settings;
  settings.dir = run.OutputPath("dir",
                                "The folder for the run's logs, checkpoints and final model. The "
                                "default is runs/NAME for a config file NAME.toml");
  settings.cache_dir = run.Path("cache_dir",
                                "The folder for caches that runs share. The default is "
                                "$XDG_CACHE_HOME/keel, or else ~/.cache/keel");
  if (settings.cache_dir.empty()) settings.cache_dir = UsualCacheFolder();
  settings.seed =
      run.Int("seed", 0, {.min = 0, .max = std::numeric_limits<int64_t>::max()},
              "The random seed for newly initialised weights and for the order of the data");
  ReadDevice(run, settings, engine);
  engine.type = TypeNamed(
      run.Choice("dtype", {"float32", "float64", "bfloat16"},
                 "The dtype to compute in. Weights and gradients are kept in float32 or wider"));
  settings.threads =
      static_cast<int>(run.Int("threads", 0, {.min = 0, .max = 4096},
                               "The number of CPU threads per rank; 0 uses OMP_NUM_THREADS, or "
                               "else divides the cores among the ranks"));
  engine.peak_flops = run.NonNegative("peak_flops", 0,
                                      "The peak FLOP/s of one rank, used to compute perf/mfu; 0 "
                                      "uses the GPU's rated peak, or else times a matmul");
  settings.max_restarts =
      static_cast<int>(run.Int("max_restarts", 0, {.min = 0},
                               "How many times to restart from the last checkpoint after a rank "
                               "fails. It applies only to ranks that Keel starts itself"));
  settings.step_timeout = std::chrono::seconds(
      run.Int("step_timeout_seconds", 0, {.min = 0},
              "The job fails if a step takes longer than this many seconds; 0 means no limit"));
  ReadJoinsOutsideLauncher(run);
  return settings;
}

bool ReadJoinsOutsideLauncher(Options run) {
  return run.Choice("launcher", {"auto", "local"},
                    "How ranks are started. auto: join the torchrun or Slurm job if there is one. "
                    "local: Keel always starts its own ranks") == "auto";
}

}  // namespace keel

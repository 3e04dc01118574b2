#include "framework/job/settings.h"

#include <cstdlib>

#include <nlohmann/json.hpp>

#include "framework/data/format.h"
#include "framework/job/plugins.h"
#include "framework/run/identity.h"

namespace keel {
namespace {

// Makes the module that `key` names. It reads its own options from the same section.
template <typename Base>
absl::StatusOr<std::unique_ptr<Base>> MakeNamed(Options options, std::string_view key,
                                                std::string_view fallback) {
  const std::string name = options.String(key, fallback, absl::StrCat("The ", Base::kKind));
  return Registry<Base>::Make(name, options);
}

// The same, for a module that must suit the layout. "auto" stands for `usual`.
template <typename Base>
absl::StatusOr<std::unique_ptr<Base>> MakeForLayout(Options options, std::string_view key,
                                                    const Layout& layout, std::string_view usual) {
  const std::string name = options.String(
      key, "auto", absl::StrCat("The ", Base::kKind, "; auto picks one for the layout"));
  KEEL_ASSIGN_OR_RETURN(auto module, Registry<Base>::Make(name == "auto" ? usual : name, options));
  if (!module->Supports(layout)) {
    options.Refuse(key, absl::StrCat("cannot run the layout ", layout.ToString(), "; ",
                                     Quoted(usual), " can"));
  }
  return module;
}

// Turning a logger off, or naming a format, must not make errors of the keys that it leaves over.
template <typename Base>
void DropOptionsOfUnused(Config& config, std::string_view section) {
  const std::vector<Declaration> in_use = config.declarations();
  for (const auto& [name, entry] : Registry<Base>::entries()) {
    Config defaults;
    Options options = defaults.Section(section);
    entry.make(options);
    for (const Declaration& option : defaults.declarations()) {
      if (std::ranges::count(in_use, option.key, &Declaration::key) == 0) config.Erase(option.key);
    }
  }
}

fs::path UsualCacheFolder() {
  for (const auto& [variable, below] :
       {std::pair{"XDG_CACHE_HOME", "keel"}, {"HOME", ".cache/keel"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value == '/') return fs::path(value) / below;
  }
  return fs::absolute(".cache/keel");
}

void ReadDevice(Options run, Settings& settings) {
  std::vector<std::string> names = Registry<Device>::Names();
  if (std::ranges::count(names, "cuda") == 0) names.emplace_back("cuda");
  std::ranges::sort(names);
  names.insert(names.begin(), "auto");
  const std::string name =
      run.Choice("device", names, "Where to compute; auto takes a GPU if it can");
  const auto device = FindDevice(name);
  settings.run.device_problem = device.status();
  settings.run.device_name = name;
  settings.engine.device_kind = device.ok() ? *device : *FindDevice("cpu");
  settings.run.deterministic = run.Bool(
      "deterministic", true,
      "On a GPU, sums in a fixed order so that a run repeats bit for bit; false is faster");
  settings.run.memory_bytes =
      0x1p30 * run.NonNegative("memory_gib", 0,
                               "The GPU memory from which each rank's default micro-batches are "
                               "sized; 0 takes the whole GPU's");
  for (const auto& [kind, family] : KernelFamily::All()) {
    const std::string wish =
        run.Table("kernels").String(kind, "auto", "A kernel that `keel doctor` lists, or plain");
    if (wish != "auto") settings.run.kernels[std::string(kind)] = wish;
  }
  const bool profiles = run.Bool("profile", false, "Writes a Chrome trace of one step to profile/");
  const int64_t step = run.Int("profile_step", 3, {.min = 1},
                               "Which, counted from where the job starts; at most its last");
  settings.run.profiled_step = profiles ? step : 0;
}

void ReadRun(Options run, Settings& settings) {
  settings.run.dir =
      run.OutputPath("dir", "The run folder; by default runs/ and the config's name");
  settings.run.cache_dir = run.Path("cache_dir", "For what runs share; by default ~/.cache/keel");
  if (settings.run.cache_dir.empty()) settings.run.cache_dir = UsualCacheFolder();
  settings.run.seed = run.Int("seed", 0, {.min = 0, .max = std::numeric_limits<int64_t>::max()},
                              "Decides new weights and the order of the data");
  ReadDevice(run, settings);
  settings.engine.type = TypeNamed(
      run.Choice("dtype", {"float32", "float64", "bfloat16"},
                 "The type to compute in; weights and gradients are kept in float32 or wider"));
  settings.run.threads = static_cast<int>(
      run.Int("threads", 0, {.min = 0, .max = 4096},
              "Threads for each rank; 0 takes OMP_NUM_THREADS, or else shares the cores"));
  settings.engine.peak_flops = run.NonNegative(
      "peak_flops", 0,
      "One rank's operations a second, for perf/mfu; 0 takes a GPU's rating, or times a product");
  settings.run.max_restarts =
      static_cast<int>(run.Int("max_restarts", 0, {.min = 0},
                               "How often local ranks that fail go on from the last checkpoint"));
  settings.run.step_timeout =
      std::chrono::seconds(run.Int("step_timeout_seconds", 0, {.min = 0},
                                   "A step that takes longer ends the job; 0 for no limit"));
  ReadJoinsOutsideLauncher(run);
}

absl::Status ReadModel(Config& config, ModelSettings& settings) {
  Options model = config.Section("model");
  settings.path = model.PathOrHubId(
      "path", "A hub id, a model folder or a run folder; without it, the model's sizes go here");
  settings.restated = std::make_shared<Json>(
      settings.path.empty() ? Json::object() : config.TakeUndeclared("model"));
  if (settings.path.empty()) {
    if (!model.Has("hidden_size") && !model.Has("name") && !model.Has("vocab_size")) {
      model.Refuse("path", "is missing; give it, or the sizes that `keel list model` shows");
    }
    const std::string type = model.String("name", "llama", "The architecture to make from sizes");
    KEEL_ASSIGN_OR_RETURN(auto architecture, Registry<Architecture>::Make(type, model));
    Json options = config.ResolvedJson("model");
    options.erase("path");
    options.erase("name");
    settings.from_sizes = ModelSource::FromSizes(type, std::move(architecture), std::move(options));
  }
  settings.reference_path =
      config.Section("reference")
          .PathOrHubId(
              "path",
              "The frozen model that some losses compare with; by default the model as it starts");
  return absl::OkStatus();
}

absl::Status ReadData(Config& config, Settings& settings) {
  KEEL_ASSIGN_OR_RETURN(settings.data, DataSettings::Read(config.Section("data")));
  const std::string own =
      config.Section("data").Path("cache_dir", "For tokenised data; by default run.cache_dir");
  settings.data.cache_folder = own.empty() ? settings.run.cache_dir : fs::path(own);

  // The files and the tokenizer count by their contents.
  Json options = config.ResolvedJson("data");
  for (const char* key : {"train", "eval", "tokenizer", "weights", "shuffle", "cache_dir"})
    options.erase(key);
  settings.data.fingerprint = options.dump(-1, ' ', false, Json::error_handler_t::replace);
  return absl::OkStatus();
}

std::string DefaultTrainer(const Needs& needs) {
  for (const auto& [name, entry] : Registry<Trainer>::entries()) {
    Config defaults;
    Options options = defaults.Section("");
    const std::unique_ptr<Trainer> trainer = entry.make(options);
    if (trainer->is_default() && trainer->responses() == needs.responses) return name;
  }
  return "";
}

absl::Status ReadTrainer(Config& config, Settings& settings) {
  // Of two ways to say one thing, the command line's wins.
  if (config.IsOverridden("trainer.steps") != config.IsOverridden("trainer.epochs")) {
    config.Erase(config.IsOverridden("trainer.steps") ? "trainer.epochs" : "trainer.steps");
  }
  Options trainer = config.Section("trainer");
  LoopSettings& loop = settings.loop;
  const LossSum& loss = settings.engine.loss;
  const std::string fitting = DefaultTrainer(loss.needs());
  KEEL_ASSIGN_OR_RETURN(loop.trainer, MakeNamed<Trainer>(trainer, "name", fitting));
  if (loop.trainer->responses() != loss.needs().responses) {
    trainer.Refuse("name", absl::StrCat("does not make the examples that the loss ",
                                        Quoted(loss.name()), " needs; ", Quoted(fitting), " does"));
  }
  const bool only_steps = trainer.Has("steps") && !trainer.Has("epochs");
  loop.steps = trainer.Int("steps", 0, {.min = only_steps ? 1 : 0}, "Optimizer steps; or epochs");
  loop.epochs = trainer.Int("epochs", loop.steps > 0 ? 0 : 1, {.min = loop.steps > 0 ? 0 : 1},
                            "Passes over the data; or steps");
  if (loop.steps > 0 && loop.epochs > 0) trainer.Refuse("epochs", "cannot be given with steps");
  loop.global_batch =
      trainer.Int("global_batch", 8, {.min = 1}, "Examples in a step, whatever the layout");
  settings.open_sizes = {!trainer.Has("micro_batch_tokens"), !trainer.Has("head_chunk_tokens"),
                         !trainer.Has("head_keep_mib")};
  ReadBatchSizes(trainer, settings.engine);
  loop.eval_every =
      trainer.Int("eval_every", 0, {.min = 0},
                  "Steps between evaluations; one always follows each epoch and the last step");
  loop.eval_examples = trainer.Int("eval_examples", 0, {.min = 0},
                                   "Evaluates on this many first examples; 0 for all");
  return absl::OkStatus();
}

absl::Status ReadOptimizer(Options optimizer, Settings& settings) {
  KEEL_ASSIGN_OR_RETURN(settings.engine.optimizer,
                        MakeNamed<Optimizer>(optimizer, "name", "adamw"));
  KEEL_ASSIGN_OR_RETURN(settings.loop.rate, LearningRate::Read(optimizer));
  settings.engine.clip_norm =
      optimizer.NonNegative("clip_norm", 1, "The largest norm of the whole gradient; 0 for any");
  settings.loop.max_skipped_steps =
      optimizer.Int("max_skipped_steps", 5, {.min = 1},
                    "This many steps in a row whose gradient is not finite end the run");
  return absl::OkStatus();
}

absl::Status ReadParallel(Options options, Settings& settings) {
  ParallelSettings& parallel = settings.parallel;
  EngineSettings& engine = settings.engine;
  parallel.layout = Layout::Read(options);
  settings.run.ranks_on_host = parallel.layout.ranks();
  parallel.timeout = std::chrono::seconds(options.Int(
      "timeout_seconds", 1800, {.min = 1, .max = 1'000'000}, "How long a rank waits for others"));
  KEEL_ASSIGN_OR_RETURN(parallel.mesh, MakeNamed<Mesh>(options, "state", "grid"));
  parallel.backend_name = options.String(
      "backend", "auto", "The back end; auto picks it by the device and the launcher");
  parallel.backend_is_auto = parallel.backend_name == "auto";
  if (parallel.backend_is_auto) {
    const Device& kind = *engine.device_kind;
    parallel.backend_name =
        kind.is_host() && kind.backend() == "gloo" ? kLocalBackend : kind.backend();
  }
  KEEL_ASSIGN_OR_RETURN(parallel.backend, Registry<Backend>::Make(parallel.backend_name, options));
  const Layout& layout = parallel.layout;
  KEEL_ASSIGN_OR_RETURN(engine.gradient_sync,
                        MakeForLayout<GradientSync>(options, "gradient_sync", layout,
                                                    layout.zero > 0 ? "zero" : "all_reduce"));
  engine.bucket_bytes =
      0x1p20 * options.NonNegative("bucket_mib", 32,
                                   "The least size of a bucket of gradients, without ZeRO");
  KEEL_ASSIGN_OR_RETURN(engine.sp_attention,
                        MakeNamed<AttentionExchange>(options, "sp_attention", "ulysses"));
  KEEL_ASSIGN_OR_RETURN(engine.cp_attention,
                        MakeNamed<AttentionExchange>(options, "cp_attention", "ring"));
  if (layout.size.sp > 1 && layout.size.cp > 1 && !engine.sp_attention->wraps()) {
    options.Refuse("sp_attention", "cannot split what cp has already split");
  }
  KEEL_ASSIGN_OR_RETURN(engine.tensor_exchange,
                        MakeNamed<TensorExchange>(options, "tensor_exchange", "split_sequence"));
  KEEL_ASSIGN_OR_RETURN(engine.schedule,
                        MakeForLayout<Schedule>(options, "schedule", layout,
                                                layout.size.pp > 1 ? "1f1b" : "accumulate"));
  engine.chunk_layers = options.Ints(
      "chunk_layers", {.min = 1}, "The layers in each chunk of the pipeline; by default balanced");
  const int chunks = layout.size.pp * engine.schedule->chunks_per_stage();
  if (!engine.chunk_layers.empty() && std::ssize(engine.chunk_layers) != chunks) {
    options.Refuse("chunk_layers",
                   absl::StrCat("must have ", Counted(chunks, "number"), ", one for each chunk"));
  }
  return absl::OkStatus();
}

CheckpointSettings ReadCheckpoint(Options options) {
  const std::vector<std::string> kinds(kKindsOfChange.begin(), kKindsOfChange.end());
  CheckpointSettings checkpoint = {
      .every =
          options.Int("every", 0, {.min = 0},
                      "Steps between checkpoints; one is also saved at the end and on a signal"),
      .keep = options.Int("keep", 2, {.min = 0}, "How many of the newest are kept; 0 writes none"),
      .allowed_changes = options.Strings(
          "allow_changes", {}, "What may differ from the checkpoint: " + ListOf(kinds, "or"))};
  if (checkpoint.keep == 0 && checkpoint.every > 0)
    options.Refuse("keep", "writes no checkpoints, and checkpoint.every asks for them");
  for (const std::string& change : checkpoint.allowed_changes) {
    if (std::ranges::count(kinds, change) == 0)
      options.Refuse("allow_changes", "may name only " + ListOf(kinds, "and"));
  }
  return checkpoint;
}

absl::Status ReadLog(Options log, LoopSettings& loop) {
  loop.log_every = log.Int("every", 1, {.min = 1},
                           "Steps between logged steps; the last and any evaluated step also log");
  const std::vector<std::string> names = log.Strings("to", {"console", "jsonl"}, "The loggers");
  for (const std::string& name : names) {
    if (std::ranges::count(names, name) > 1) log.Refuse("to", "names a logger twice");
    KEEL_ASSIGN_OR_RETURN(loop.loggers.emplace_back(), Registry<Logger>::Make(name, log));
  }
  return absl::OkStatus();
}

absl::Status ReadAll(Config& config, Settings& settings) {
  settings.plugins = config.Section("").Paths("plugins", "Shared libraries of more modules");
  for (const std::string& path : settings.plugins) KEEL_RETURN_IF_ERROR(LoadPlugin(path));
  ReadRun(config.Section("run"), settings);
  KEEL_RETURN_IF_ERROR(ReadModel(config, settings.model));
  KEEL_RETURN_IF_ERROR(ReadData(config, settings));
  KEEL_ASSIGN_OR_RETURN(settings.engine.loss, LossSum::Read(config.Section("loss")));
  KEEL_RETURN_IF_ERROR(ReadTrainer(config, settings));
  KEEL_RETURN_IF_ERROR(ReadOptimizer(config.Section("optimizer"), settings));
  KEEL_RETURN_IF_ERROR(ReadParallel(config.Section("parallel"), settings));
  settings.checkpoint = ReadCheckpoint(config.Section("checkpoint"));
  return ReadLog(config.Section("log"), settings.loop);
}

}  // namespace

bool ReadJoinsOutsideLauncher(Options run) {
  return run.Choice("launcher", {"auto", "local"},
                    "auto joins a torchrun or Slurm job; local starts its own ranks even there") ==
         "auto";
}

void ReadBatchSizes(Options trainer, EngineSettings& engine) {
  const auto read = [&](std::string_view key, int64_t on_cpu, int64_t least,
                        std::string_view help) {
    return trainer.Int(key, on_cpu, {.min = least},
                       absl::StrCat(help, ". On a GPU the default is sized from its memory"));
  };
  engine.micro_batch_tokens =
      read("micro_batch_tokens", 2048, 1,
           "Tokens that a rank holds at once; a longer example is a micro-batch by itself");
  engine.head = {
      .chunk_tokens = read("head_chunk_tokens", 512, 1, "Tokens whose logits are computed at once"),
      .kept_bytes =
          read("head_keep_mib", 512, 0, "Logits that a sequence loss keeps; it recomputes the rest")
          << 20};
}

absl::StatusOr<Settings> Settings::Read(Config& config) {
  Settings settings;
  KEEL_RETURN_IF_ERROR(ReadAll(config, settings));
  DropOptionsOfUnused<Logger>(config, "log");
  DropOptionsOfUnused<DataFormat>(config, "data");
  KEEL_RETURN_IF_ERROR(config.Check());
  return settings;
}

}  // namespace keel

#include "framework/runtime/job/exact_mode.h"

#include <algorithm>
#include <cstdlib>
#include <mutex>

#include <ATen/Version.h>
#include <absl/strings/str_cat.h>

#include "framework/compute/kernels/exact/ordered_matmul.h"
#include "framework/compute/simd/instruction_set.h"
#include "framework/core/base/text.h"
#include "framework/training/exact/exact_summation.h"

namespace keel {
namespace {

std::string_view NameOf(Exactness exactness) {
  constexpr std::array<std::string_view, 3> kNames = {"off", "basic", "full"};
  return kNames.at(static_cast<size_t>(exactness));
}

template <typename... Reason>
absl::Status CannotBeExact(const Settings& settings, const Reason&... reason) {
  return InputError("run.exact = ", Quoted(NameOf(settings.engine.exactness())), " ", reason...);
}

// An option, and its values under which the job is known to be exact.
struct ExactChoices {
  std::string_view key;
  std::vector<std::string_view> values;
  bool only_for_full = false;
};

absl::Status CheckModules(const Config& config, const Settings& settings) {
  const std::vector<ExactChoices> rules = {
      {"optimizer.name", {"adamw", "muon", "sgd"}},
      {"parallel.gradient_sync", {"auto", "all_reduce", "zero"}},
      {"parallel.sp_attention", {"ulysses"}, true},
      {"parallel.cp_attention", {"ulysses"}, true},
      {"parallel.tensor_exchange", {"split_sequence"}, true},
      {"parallel.overlap", {"auto", "off"}, true}};
  for (const Declaration& option : config.declarations()) {
    const auto rule = std::ranges::find(rules, option.key, &ExactChoices::key);
    if (rule == rules.end() ||
        (rule->only_for_full && settings.engine.exactness() != Exactness::kFull))
      continue;
    std::vector<std::string> allowed;
    for (const std::string_view value : rule->values) allowed.push_back(Quoted(value));
    if (std::ranges::count(allowed, option.value) > 0) continue;
    return CannotBeExact(settings, "needs ", option.key, " to be ", ListOf(allowed, "or"),
                         ", since the rounding of ", option.value, " may depend on the layout");
  }
  return absl::OkStatus();
}

absl::Status CheckFullMode(const Settings& settings) {
  const EngineSettings& engine = settings.engine;
  if (!engine.device_kind->is_host() || engine.type != at::kFloat) {
    return CannotBeExact(
        settings,
        R"(needs run.device = "cpu" and run.dtype = "float32"; "basic" runs on any device and dtype)");
  }
  if (!HasAvx2())
    return CannotBeExact(settings,
                         "needs a processor with AVX2, and a build that has loops for it");
  if (settings.run.kernels.empty()) return absl::OkStatus();
  return CannotBeExact(settings, "has its own kernels, so run.kernels.",
                       settings.run.kernels.begin()->first, " must be auto");
}

}  // namespace

Exactness ReadExactness(Options run) {
  const std::string name = run.Choice(
      "exact", {"off", "basic", "full"},
      "Makes results the same bit for bit across layouts. basic: across dp, pp, ZeRO, "
      "recomputation and back ends. full: also across sp, cp, tp, ep, micro-batch sizes and "
      "threads, in float32 on CPUs");
  if (name == NameOf(Exactness::kFull)) return Exactness::kFull;
  return name == NameOf(Exactness::kBasic) ? Exactness::kBasic : Exactness::kOff;
}

absl::Status FitSettingsToExactMode(const Config& config, Settings& settings) {
  EngineSettings& engine = settings.engine;
  if (engine.exactness() == Exactness::kOff) return absl::OkStatus();
  KEEL_RETURN_IF_ERROR(CheckModules(config, settings));
  Config no_options;
  Options unused = no_options.Section("parallel");
  KEEL_ASSIGN_OR_RETURN(auto zero, Registry<GradientSync>::Make("zero", unused));
  engine.gradient_sync = WithOneMemoryLayout(std::move(zero));
  if (engine.exactness() == Exactness::kFull) return CheckFullMode(settings);

  if (!settings.run.deterministic) return CannotBeExact(settings, "needs run.deterministic = true");
  // These would follow the number of ranks, or the memory that a layout leaves free.
  if (engine.device_kind->is_host() && settings.run.threads == 0) settings.run.threads = 1;
  settings.loop.open_sizes = {};
  return absl::OkStatus();
}

absl::Status CheckExactLayout(const Settings& settings, const std::vector<ModelShape>& shapes) {
  const Layout& layout = settings.parallel.layout;
  if (settings.engine.exactness() == Exactness::kBasic && layout.ep > 1) {
    return CannotBeExact(
        settings,
        "cannot run with parallel.ep, because dp would decide which tokens share an "
        R"(expert's matmul; "full" can)");
  }
  if (settings.engine.exactness() != Exactness::kFull) return absl::OkStatus();
  for (const ModelShape& shape : shapes) {
    if (!shape.has_exact_layers) {
      return CannotBeExact(
          settings, "cannot run a plugin's model unless it sets ModelShape::has_exact_layers; ",
          R"("basic" can)");
    }
    if (shape.key_heads % layout.size.tp != 0 || shape.vocabulary < layout.size.tp) {
      return CannotBeExact(settings, "needs parallel.tp to divide the model's ",
                           Counted(shape.key_heads, "key/value head"),
                           ", and not to exceed its vocabulary");
    }
  }
  return absl::OkStatus();
}

void PinMathLibraries(const Settings& settings) {
  if (settings.engine.exactness() != Exactness::kFull) return;
  // Ranks that are threads load the job again, and must not write to the environment at once.
  static std::once_flag once;
  std::call_once(once, [] {
    setenv("ATEN_CPU_CAPABILITY", "avx2", /*overwrite=*/1);
    setenv("MKL_CBWR", "COMPATIBLE", /*overwrite=*/1);
  });
}

absl::StatusOr<KernelChoice> ChooseKernelsFor(const Settings& settings, const KernelUse& use) {
  const bool is_full = settings.engine.exactness() == Exactness::kFull;
  LimitLoopsToAvx2(is_full);
  KernelOverrides named = settings.run.kernels;
  if (is_full) {
    named = {{"product", kExactKernel},
             {"thin_product", std::string(kPlainKernel)},
             {"cached_attention", kExactKernel},
             {"gelu", kExactKernel}};
  }
  KEEL_ASSIGN_OR_RETURN(KernelChoice choice, ChooseKernels(use, named));
  if (settings.engine.exactness() == Exactness::kOff || choice.mismatches.empty()) return choice;
  return CannotBeExact(settings, "needs the same kernels on every rank, and ",
                       choice.mismatches.front());
}

std::string DescribeExactMode(const Settings& settings) {
  const EngineSettings& engine = settings.engine;
  if (engine.exactness() == Exactness::kOff) return "";
  if (engine.exactness() == Exactness::kFull) {
    const std::string chosen = at::get_cpu_capability();
    if (chosen == "AVX2") return "full";
    return absl::StrCat(
        "full, but other processors may differ: a plugin computed while it loaded, ",
        "so libtorch had already chosen its ", chosen, " kernels");
  }
  const Axes& size = settings.parallel.layout.size;
  return absl::StrCat("basic, for sp=", size.sp, ", cp=", size.cp, ", tp=", size.tp,
                      ", micro_batch_tokens=", engine.micro_batch_tokens,
                      ", head_chunk_tokens=", engine.head.chunk_tokens,
                      engine.device_kind->is_host()
                          ? absl::StrCat(" and run.threads=", settings.run.threads)
                          : " on GPUs");
}

}  // namespace keel

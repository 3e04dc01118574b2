#include "framework/training/engine/parallel_settings.h"

#include "framework/core/registry/named_module.h"

namespace keel {
namespace {

// Like MakeNamed, for a module that must support the layout. The name "auto" selects `usual`, and
// sets `is_auto`.
template <typename Base>
absl::StatusOr<std::unique_ptr<Base>> MakeForLayout(Options options, std::string_view key,
                                                    const Layout& layout, std::string_view usual,
                                                    bool& is_auto) {
  const std::string name = options.String(
      key, "auto", absl::StrCat("The ", Base::kKind, "; auto picks one for the layout"));
  is_auto = name == "auto";
  KEEL_ASSIGN_OR_RETURN(auto module, Registry<Base>::Make(is_auto ? usual : name, options));
  if (!module->Supports(layout)) {
    options.Refuse(key, absl::StrCat("cannot run the layout ", layout.ToString(), "; ",
                                     Quoted(usual), " can"));
  }
  return module;
}

bool CanSplitSequences(const Layout& layout, const EngineSettings& engine) {
  return layout.size.sp == 1 || layout.size.cp == 1 || engine.sp_attention->wraps();
}

}  // namespace

absl::StatusOr<ParallelSettings> ParallelSettings::Read(Options options, EngineSettings& engine) {
  ParallelSettings parallel;
  parallel.layout = Layout::Read(options);
  parallel.timeout = std::chrono::seconds(
      options.Int("timeout_seconds", 1800, {.min = 1, .max = 1'000'000},
                  "How long a rank waits for the other ranks before it fails"));
  KEEL_ASSIGN_OR_RETURN(parallel.mesh, MakeNamed<Mesh>(options, "state", "grid"));
  parallel.backend_name =
      options.String("backend", "auto",
                     "The communication back end; auto picks one for the device and the launcher");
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
                                                    layout.zero > 0 ? "zero" : "all_reduce",
                                                    parallel.gradient_sync_is_auto));
  engine.bucket_bytes =
      0x1p20 *
      options.NonNegative(
          "bucket_mib", 32,
          "The minimum size of a gradient all-reduce bucket, in MiB; ZeRO does not use it");
  KEEL_ASSIGN_OR_RETURN(engine.sp_attention,
                        MakeNamed<AttentionExchange>(options, "sp_attention", "ulysses"));
  KEEL_ASSIGN_OR_RETURN(
      engine.cp_attention,
      MakeNamed<AttentionExchange>(options, "cp_attention",
                                   engine.exactness() == Exactness::kFull ? "ulysses" : "ring"));
  if (!CanSplitSequences(layout, engine)) {
    options.Refuse("sp_attention", "cannot split what cp has already split");
  }
  KEEL_ASSIGN_OR_RETURN(engine.tensor_exchange,
                        MakeNamed<TensorExchange>(options, "tensor_exchange", "split_sequence"));
  KEEL_ASSIGN_OR_RETURN(engine.schedule,
                        MakeForLayout<Schedule>(options, "schedule", layout,
                                                layout.size.pp > 1 ? "1f1b" : "accumulate",
                                                parallel.schedule_is_auto));
  engine.chunk_layers = options.Ints(
      "chunk_layers", {.min = 1},
      "The number of layers in each chunk of the pipeline; by default the chunks are balanced");
  const int chunks = layout.size.pp * engine.schedule->chunks_per_stage();
  if (!engine.chunk_layers.empty() && std::ssize(engine.chunk_layers) != chunks) {
    options.Refuse("chunk_layers",
                   absl::StrCat("must have ", Counted(chunks, "number"), ", one for each chunk"));
  }
  return parallel;
}

bool ParallelSettings::ModulesSupport(const Layout& other, const EngineSettings& engine) const {
  return (gradient_sync_is_auto || engine.gradient_sync->Supports(other)) &&
         (schedule_is_auto || engine.schedule->Supports(other)) && CanSplitSequences(other, engine);
}

}  // namespace keel

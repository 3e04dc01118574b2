#include "framework/runtime/job/claim_device.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <c10/core/AutogradState.h>

#include "framework/compute/kernels/attention_kernel.h"
#include "framework/compute/kernels/autograd.h"
#include "framework/core/base/status_line.h"
#include "framework/runtime/job/exact_mode.h"
#include "framework/training/engine/workload.h"

namespace keel {
namespace {

void PrintLabelled(std::string_view label, std::string_view text) {
  StatusLine(stderr).Print(Labelled(label, text));
}

void PrintKernels(const KernelChoice& choice, const Settings& settings) {
  const KernelOverrides& named = settings.run.kernels;
  if (!settings.engine.device_kind->is_host() || !named.empty()) {
    PrintLabelled("kernels", absl::StrJoin(choice.names, ", ", absl::PairFormatter("=")));
    for (const std::string& fallback : choice.fallbacks) PrintLabelled("fallback", fallback);
  }
  const std::string attention(AttentionKernel::kName);
  if (settings.engine.type == at::kBFloat16 && choice.names.at(attention) == kPlainKernel &&
      !named.contains(attention)) {
    PrintLabelled("warning",
                  "no fast attention kernel suits this model here; `keel doctor` lists them");
  }
}

}  // namespace

absl::Status ClaimDevice(int rank, int index_on_host, Job& job) {
  EngineSettings& engine = job.settings.engine;
  const Device& kind = *engine.device_kind;
  // The launchers have refused ranks that would share a GPU, unless their back end allows it.
  engine.device = kind.Claim(index_on_host % kind.Count(), job.settings.run.deterministic);
  // By default autograd runs a GPU's backward pass on another thread. Keel's backward passes run
  // collectives, so they must stay on this one.
  c10::AutogradState::get_tls_state().set_multithreading_enabled(false);

  KernelUse use = {
      engine.device, engine.type, {job.shapes.front().head_dim}, /*has_attention_options=*/false};
  bool has_soft_cap = false;
  for (const ModelShape& shape : job.AllShapes()) {
    has_soft_cap |= shape.caps_attention;
    use.has_attention_options |= shape.caps_attention || shape.window_layers > 0;
    if (std::ranges::count(use.head_dims, shape.head_dim) == 0)
      use.head_dims.push_back(shape.head_dim);
  }
  KEEL_ASSIGN_OR_RETURN(const KernelChoice choice, ChooseKernelsFor(job.settings, use));
  for (const std::string& mismatch : choice.mismatches)
    PrintLabelled("warning", absl::StrCat("on rank ", rank, ", ", mismatch));
  if (engine.offloads_optimizer && !engine.device.is_cpu())
    KEEL_RETURN_IF_ERROR(ChooseKernels({c10::kCPU, WideType(engine.type)}).status());
  if (rank == 0) PrintKernels(choice, job.settings);
  if (rank == 0 && has_soft_cap && !kind.is_host()) {
    PrintLabelled("fallback",
                  "attention with a soft cap runs on the plain kernel, because libtorch's flash "
                  "attention has no soft cap");
  }
  return absl::OkStatus();
}

void NoteGainOfBfloat16(const EngineSettings& engine) {
  const Device& kind = *engine.device_kind;
  if (kind.is_host() || engine.type != at::kFloat) return;
  const double gain = MatmulFlopsPerSecond(kind, engine.compute().dtype(at::kBFloat16)) /
                      MatmulFlopsPerSecond(kind, engine.compute());
  kind.ResetPeakMemory();
  PrintLabelled("note", absl::StrFormat(
                            "float32 uses neither tensor cores nor flash attention. On this GPU a "
                            "matmul runs %.1f times as fast with run.dtype=bfloat16, which still "
                            "keeps the weights and gradients in float32",
                            gain));
}

}  // namespace keel

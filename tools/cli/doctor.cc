// `keel doctor`: what this machine has, and whether it gives the right answers.

#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "framework/compute/collectives/check_collectives.h"
#include "framework/core/base/build_id.h"
#include "framework/core/base/status_line.h"
#include "framework/runtime/job/thread_ranks.h"
#include "tools/cli/commands.h"

namespace keel {
namespace {

class Doctor {
 public:
  void Examine(const std::string& name) {
    Config no_options;
    const std::unique_ptr<Device> kind =
        Registry<Device>::Make(name, no_options.Section("")).value();
    std::cout << "\n";
    if (const auto versions = kind->Versions(); !versions.empty())
      Say(name, absl::StrJoin(versions, ", "));
    for (int index = 0; index < kind->Count(); ++index)
      Say(kind->is_host() ? name : absl::StrCat(name, ":", index), kind->Describe(index));
    if (kind->Count() == 0) return Say(name, "no device was found");
    if (kind->is_host()) ExamineBackend(*kind, std::string(kLocalBackend), 3);
    ExamineBackend(*kind, "gloo", 3);
    if (kind->backend() != "gloo")
      ExamineBackend(*kind, std::string(kind->backend()), kind->Count());
    ExamineKernels(kind->Claim(0, /*deterministic=*/true));
    if (kind->is_host()) return;
    Say("", "With run.deterministic = false:");
    ExamineKernels(kind->Claim(0, /*deterministic=*/false));
  }

  static void Say(std::string_view label, std::string_view text) {
    std::cout << Labelled(label, text) << "\n" << std::flush;
  }

  int failures() const { return failures_; }

 private:
  std::string Judge(const absl::Status& status) {
    if (status.ok()) return "ok";
    ++failures_;
    return absl::StrCat("FAILED: ", status.message());
  }

  // Tests the back end's collectives, with a thread for each rank.
  void ExamineBackend(const Device& kind, const std::string& name, int ranks) {
    const absl::Status status =
        OnThreads(ranks, [&](int rank, const fs::path& folder) -> absl::Status {
          Config defaults;
          KEEL_ASSIGN_OR_RETURN(const auto backend,
                                Registry<Backend>::Make(name, defaults.Section("")));
          const Rendezvous rendezvous = {
              .folder = folder,
              .timeout = std::chrono::seconds(60),
              .device = kind.Claim(rank % kind.Count(), /*deterministic=*/false)};
          const auto communicator = backend->Connect(rendezvous, "doctor", rank, ranks);
          absl::Status checked = CheckCollectives(*communicator, rank, ranks, rendezvous.device);
          Group(rank, ranks, communicator).Barrier();
          return checked;
        });
    Say("back end", absl::StrCat(name, ", each collective among ", Counted(ranks, "rank"), ": ",
                                 Judge(status)));
  }

  void ExamineKernels(c10::Device device) {
    for (const auto& [kind, family] : KernelFamily::All()) {
      for (const KernelFamily::Candidate& candidate : family.CandidatesFor(device.type())) {
        std::map<std::string, std::vector<std::string>> types;  // By outcome.
        for (const at::ScalarType type : {at::kFloat, at::kDouble, at::kBFloat16}) {
          const KernelUse use = {device, type, {64, 128}};
          const std::string reason = candidate.kernel->WhyUnsupported(use);
          types[reason.empty() ? Judge(family.Check(*candidate.kernel, use))
                               : "unused, as " + reason]
              .emplace_back(TypeName(type));
        }
        std::vector<std::string> parts;
        parts.reserve(types.size());
        for (const auto& [outcome, names] : types)
          parts.push_back(absl::StrCat(ListOf(names, "and"), " ", outcome));
        Say("kernel",
            absl::StrFormat("%-10s %-8s %s", kind, candidate.name, absl::StrJoin(parts, "; ")));
      }
    }
  }

  int failures_ = 0;
};

}  // namespace

absl::Status DoctorCommand() {
  Doctor::Say("version", absl::StrCat(Version(), ", build ", BuildId()));
  Doctor::Say("back ends", ListOf(Registry<Backend>::Names(), "and"));
  if (const auto note = NoteOnUnusedGpu()) Doctor::Say("note", *note);
  Doctor doctor;
  for (const std::string& name : Registry<Device>::Names()) doctor.Examine(name);
  if (doctor.failures() > 0) return RunError(Counted(doctor.failures(), "check"), " failed");
  std::cout << "\nEvery check passed.\n";
  return absl::OkStatus();
}

}  // namespace keel

// How the ranks that torchrun or Slurm started find each other, and check that they are one job.
#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "framework/compute/collectives/store.h"
#include "framework/output/run_folder/identity.h"
#include "framework/runtime/launch/outside_launcher.h"

namespace keel {

// All ranks call each method together. One that waits for longer than the time-out throws a
// CommunicationError.
class Handshake {
 public:
  // The first rank names those that do not come.
  static absl::StatusOr<Handshake> Join(const OutsideLaunch& launch, std::chrono::seconds timeout);

  const Rendezvous& rendezvous() const { return rendezvous_; }
  bool hosts_store() const { return server_.defined(); }

  // An error on each rank whose `own` differs from the first rank's.
  absl::Status CheckSameAsFirst(const std::string& topic, const Identity& own) const;

  // The first rank calls `decide` with every rank's `own`, in order, and all get its result.
  using Decision = std::function<std::string(const std::vector<std::string>&)>;
  std::string DecideOnFirst(const std::string& topic, const std::string& own,
                            const Decision& decide) const;

  // An error on each rank to which `folder` is not the folder that the first rank has made.
  absl::Status CheckShared(const fs::path& folder) const;
  // Removes the file that CheckShared left there. It is for the first rank alone.
  static void RemoveProbe(const fs::path& folder);

 private:
  absl::Status AwaitRanks(std::chrono::steady_clock::time_point deadline);
  void Arrive();
  std::string FromFirst(const std::string& topic, const std::string& own) const;

  OutsideLaunch launch_;
  Rendezvous rendezvous_;
  c10::intrusive_ptr<c10d::Store> server_;
  c10::intrusive_ptr<c10d::Store> store_;
};

}  // namespace keel

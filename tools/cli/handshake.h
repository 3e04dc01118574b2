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

// All ranks must call each method together. A method that waits for longer than the time-out throws
// a CommunicationError.
class Handshake {
 public:
  // Connects to the job's store and meets the other ranks. If some do not arrive in time, rank 0's
  // error names them.
  static absl::StatusOr<Handshake> Join(const OutsideLaunch& launch, std::chrono::seconds timeout);

  const Rendezvous& rendezvous() const { return rendezvous_; }
  bool hosts_store() const { return server_.defined(); }

  // Returns an error on each rank whose `own` differs from rank 0's.
  absl::Status CheckSameAsFirst(const std::string& topic, const Identity& own) const;

  // Rank 0 calls `decide` with every rank's `own`, in rank order, and all ranks get its result.
  using Decision = std::function<std::string(const std::vector<std::string>&)>;
  std::string DecideOnFirst(const std::string& topic, const std::string& own,
                            const Decision& decide) const;

  // Returns an error on each rank whose `folder` is not the same shared folder that rank 0 made.
  absl::Status CheckShared(const fs::path& folder) const;
  // Removes the file that CheckShared left in `folder`. Only rank 0 calls this.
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

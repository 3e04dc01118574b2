#include "tools/cli/handshake.h"

#include <numeric>
#include <random>
#include <thread>

#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/runtime/job/guarded.h"
#include "framework/runtime/launch/address.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kPollInterval(20);
constexpr std::string_view kProbeFile = "run.probe";

std::string NewName() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

// Runs `call`, and rethrows c10d's store errors as CommunicationError.
template <typename Call>
auto WithStoreErrors(const Call& call) {
  try {
    return call();
  } catch (const c10::DistError& error) {
    throw CommunicationError(error.what_without_backtrace());
  }
}

}  // namespace

absl::StatusOr<Handshake> Handshake::Join(const OutsideLaunch& launch,
                                          std::chrono::seconds timeout) {
  Handshake handshake;
  handshake.launch_ = launch;
  Rendezvous& rendezvous = handshake.rendezvous_;
  rendezvous = {.timeout = timeout, .store_host = launch.host, .store_port = launch.port};

  const absl::Status met = Guarded([&] {
    if (launch.rank == 0 && !launch.launcher_hosts_store) handshake.server_ = HostStore(rendezvous);
    handshake.store_ = OpenStore(rendezvous, "keel");
    if (launch.rank == 0) return handshake.AwaitRanks(Clock::now() + timeout);
    handshake.Arrive();
    return absl::OkStatus();
  });
  if (!met.ok())
    return RunError("rank ", launch.rank, " of this ", launch.launcher,
                    " job could not meet the others at ", launch.host, ":", launch.port, ": ",
                    met.message());
  KEEL_ASSIGN_OR_RETURN(rendezvous.address, OwnAddress(launch));
  return handshake;
}

// torchrun's store keeps the keys of earlier attempts, and its agents need not agree on the number
// of this one. So rank 0 picks a random key prefix for the attempt. Each other rank asks for that
// prefix to be written under a fresh random key, so that it cannot read a stale answer.
absl::Status Handshake::AwaitRanks(Clock::time_point deadline) {
  rendezvous_.key_prefix = absl::StrCat("keel-", NewName(), "/");
  std::vector<int> missing(launch_.ranks - 1);
  std::iota(missing.begin(), missing.end(), 1);
  for (; Clock::now() < deadline; std::this_thread::sleep_for(kPollInterval)) {
    std::erase_if(missing, [&](int rank) {
      const std::string asking = absl::StrCat("asking/", rank);
      if (!store_->check({asking})) return false;
      store_->set(store_->get_to_str(asking), rendezvous_.key_prefix);
      return store_->check({absl::StrCat(rendezvous_.key_prefix, rank)});
    });
    if (missing.empty()) return absl::OkStatus();
  }
  return RunError(NameRanks(missing),
                  " did not come within parallel.timeout_seconds = ", rendezvous_.timeout.count());
}

void Handshake::Arrive() {
  const std::string answer = NewName();
  store_->set(absl::StrCat("asking/", launch_.rank), answer);
  rendezvous_.key_prefix = store_->get_to_str(answer);
  store_->set(absl::StrCat(rendezvous_.key_prefix, launch_.rank), "here");
}

std::string Handshake::FromFirst(const std::string& topic, const std::string& own) const {
  return WithStoreErrors([&] {
    if (launch_.rank == 0) store_->set(rendezvous_.key_prefix + topic, own);
    return store_->get_to_str(rendezvous_.key_prefix + topic);
  });
}

std::string Handshake::DecideOnFirst(const std::string& topic, const std::string& own,
                                     const Decision& decide) const {
  const auto key = [&](int rank) { return absl::StrCat(rendezvous_.key_prefix, topic, "/", rank); };
  const std::string decided = WithStoreErrors([&] {
    store_->set(key(launch_.rank), own);
    if (launch_.rank != 0) return std::string();
    std::vector<std::string> all(launch_.ranks);
    for (int rank = 0; rank < launch_.ranks; ++rank) all[rank] = store_->get_to_str(key(rank));
    return decide(all);
  });
  return FromFirst(topic, decided);
}

absl::Status Handshake::CheckSameAsFirst(const std::string& topic, const Identity& own) const {
  const std::string text = Json(own).dump(-1, ' ', false, Json::error_handler_t::replace);
  std::vector<std::string> differences;
  for (const auto& [key, first, here] :
       Differences(Json::parse(FromFirst(topic, text)), Json::parse(text))) {
    differences.push_back(
        absl::StrCat(key, " is ", first, " on rank 0, and ", here, " on rank ", launch_.rank));
  }
  if (differences.empty()) return absl::OkStatus();
  return InputError("the ranks differ in their ", topic, ": ", absl::StrJoin(differences, "; "));
}

absl::Status Handshake::CheckShared(const fs::path& folder) const {
  // A network file system may take this long to show a new file.
  constexpr std::chrono::seconds kLag(5);
  const fs::path probe = folder / kProbeFile;
  const std::string& mark = rendezvous_.key_prefix;
  if (launch_.rank == 0) KEEL_RETURN_IF_ERROR(WriteFile(probe, mark));
  const std::string first = FromFirst("run.dir", folder.string());
  for (const Clock::time_point deadline = Clock::now() + kLag; Clock::now() < deadline;
       std::this_thread::sleep_for(kPollInterval)) {
    std::error_code ignored;
    const fs::directory_iterator refreshes_the_names(folder, ignored);
    if (ReadFile(probe).value_or("") == mark) return absl::OkStatus();
  }
  return InputError("the ranks do not share run.dir: rank ", launch_.rank, " does not find in ",
                    folder.string(), " what rank 0 wrote to ", first,
                    ". It must be one folder, on a file system that all hosts mount");
}

void Handshake::RemoveProbe(const fs::path& folder) {
  std::error_code ignored;
  fs::remove(folder / kProbeFile, ignored);
}

}  // namespace keel

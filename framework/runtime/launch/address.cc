#include "framework/runtime/launch/address.h"

#include <netdb.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <memory>
#include <vector>

#include "framework/core/base/files.h"
#include "framework/core/base/text.h"
#include "framework/runtime/launch/interfaces.h"
#include "framework/runtime/launch/variable.h"

namespace keel {
namespace {

using HostAddresses = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

// The addresses of the store's host, all of one family.
absl::StatusOr<HostAddresses> LookUpStore(const OutsideLaunch& launch) {
  const std::string port = absl::StrCat(launch.port);
  int error = 0;
  for (const int family : {AF_INET, AF_INET6}) {
    addrinfo hints{};
    hints.ai_family = family;
    hints.ai_socktype = SOCK_DGRAM;
    addrinfo* found = nullptr;
    error = getaddrinfo(launch.host.c_str(), port.c_str(), &hints, &found);
    if (error == 0) return HostAddresses(found, freeaddrinfo);
    // Other ranks may get an answer, so a temporary DNS failure must not switch this rank to IPv6.
    if (error == EAI_AGAIN) break;
  }
  const std::string message = absl::StrCat("cannot look up ", Quoted(launch.host),
                                           ", the job's first host: ", gai_strerror(error),
                                           "; set MASTER_ADDR to its address");
  return error == EAI_AGAIN ? RunError(message) : InputError(message);
}

// Returns the local address of the first route that exists. Connecting a UDP socket picks a route
// and sends nothing.
absl::StatusOr<IpAddress> StartOfRoute(const addrinfo& targets, const std::string& host) {
  int error = 0;
  for (const addrinfo* target = &targets; target != nullptr; target = target->ai_next) {
    const Descriptor probe(socket(target->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    sockaddr_storage storage{};
    auto* own = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof(storage);
    if (probe.get() >= 0 && connect(probe.get(), target->ai_addr, target->ai_addrlen) == 0 &&
        getsockname(probe.get(), own, &size) == 0) {
      return IpAddress::Of(*own);
    }
    error = errno;
  }
  return RunError("no route to ", Quoted(host), ", the job's first host: ", std::strerror(error));
}

absl::StatusOr<std::string> NamedAddress(const Variable& interfaces, int family) {
  KEEL_ASSIGN_OR_RETURN(const auto addresses, ListInterfaceAddresses());
  const std::string first = interfaces.value().substr(0, interfaces.value().find(','));
  absl::StatusOr<std::string> address = AddressOfInterface(addresses, first, family);
  if (!address.ok()) return interfaces.Refuse(address.status().message());
  return address;
}

// Handles a host whose own name resolves to a loopback address, as it does on Debian.
absl::StatusOr<std::string> AddressBesideLoopback(const std::string& host, int family) {
  KEEL_ASSIGN_OR_RETURN(const auto addresses, ListInterfaceAddresses());
  absl::StatusOr<std::string> address = OnlyOutwardAddress(addresses, family);
  if (address.ok()) return address;
  return InputError(Quoted(host), " is a loopback address here, which ranks on other hosts cannot ",
                    "reach, and ", address.status().message(),
                    "; set GLOO_SOCKET_IFNAME to the interface that joins the hosts");
}

}  // namespace

absl::StatusOr<std::string> OwnAddress(const OutsideLaunch& launch) {
  const Variable interfaces("GLOO_SOCKET_IFNAME");
  if (launch.local_ranks == launch.ranks) {
    return interfaces.is_set() ? NamedAddress(interfaces, AF_INET) : "127.0.0.1";
  }
  KEEL_ASSIGN_OR_RETURN(const HostAddresses store, LookUpStore(launch));
  if (interfaces.is_set()) return NamedAddress(interfaces, store->ai_family);
  KEEL_ASSIGN_OR_RETURN(const IpAddress own, StartOfRoute(*store, launch.host));
  return own.is_loopback ? AddressBesideLoopback(launch.host, own.family) : own.text;
}

}  // namespace keel

#include "framework/runtime/launch/interfaces.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <iterator>
#include <memory>

#include "framework/core/base/text.h"

namespace keel {
namespace {

const in_addr& Ipv4(const sockaddr& address) {
  return reinterpret_cast<const sockaddr_in&>(address).sin_addr;
}

const in6_addr& Ipv6(const sockaddr& address) {
  return reinterpret_cast<const sockaddr_in6&>(address).sin6_addr;
}

bool IsUsable(const ifaddrs& entry) {
  constexpr unsigned kWorking = IFF_UP | IFF_RUNNING;
  if (entry.ifa_addr == nullptr || (entry.ifa_flags & kWorking) != kWorking) return false;
  const sockaddr& address = *entry.ifa_addr;
  return address.sa_family == AF_INET ||
         (address.sa_family == AF_INET6 && !IN6_IS_ADDR_LINKLOCAL(&Ipv6(address)));
}

// Returns the interfaces' names in order, without repeats.
std::vector<std::string> InterfacesOf(const std::vector<InterfaceAddress>& addresses) {
  std::vector<std::string> names;
  for (const InterfaceAddress& entry : addresses) {
    if (std::ranges::count(names, entry.interface) == 0) names.push_back(entry.interface);
  }
  return names;
}

}  // namespace

IpAddress IpAddress::Of(const sockaddr& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.sa_family == AF_INET) {
    inet_ntop(AF_INET, &Ipv4(address), text.data(), text.size());
    const uint32_t network = ntohl(Ipv4(address).s_addr) >> IN_CLASSA_NSHIFT;
    return {text.data(), AF_INET, network == IN_LOOPBACKNET};
  }
  KEEL_CHECK(address.sa_family == AF_INET6);
  inet_ntop(AF_INET6, &Ipv6(address), text.data(), text.size());
  return {text.data(), AF_INET6, IN6_IS_ADDR_LOOPBACK(&Ipv6(address)) != 0};
}

absl::StatusOr<std::vector<InterfaceAddress>> ListInterfaceAddresses() {
  ifaddrs* list = nullptr;
  if (getifaddrs(&list) != 0) {
    return RunError("cannot list the network interfaces: ", std::strerror(errno));
  }
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
  std::vector<InterfaceAddress> addresses;
  for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
    if (IsUsable(*entry)) addresses.push_back({entry->ifa_name, IpAddress::Of(*entry->ifa_addr)});
  }
  return addresses;
}

absl::StatusOr<std::string> AddressOfInterface(const std::vector<InterfaceAddress>& addresses,
                                               std::string_view interface, int family) {
  const IpAddress* first = nullptr;
  for (const auto& [name, address] : addresses) {
    if (name != interface) continue;
    if (address.family == family) return address.text;
    if (first == nullptr) first = &address;
  }
  if (first != nullptr) return first->text;
  return InputError("no interface ", Quoted(interface), " is up with an address; this host has ",
                    addresses.empty() ? "none" : ListOf(InterfacesOf(addresses), "and"));
}

absl::StatusOr<std::string> OnlyOutwardAddress(const std::vector<InterfaceAddress>& addresses,
                                               int family) {
  std::vector<InterfaceAddress> outward;
  std::ranges::copy_if(addresses, std::back_inserter(outward), [&](const InterfaceAddress& entry) {
    return entry.address.family == family && !entry.address.is_loopback;
  });
  const std::vector<std::string> names = InterfacesOf(outward);
  if (names.size() == 1) return outward.front().address.text;
  if (!names.empty()) return InputError("they could use ", ListOf(names, "or"));
  return InputError("no other interface is up with an ", family == AF_INET ? "IPv4" : "IPv6",
                    " address");
}

}  // namespace keel

#include "framework/runtime/launch/address.h"

#include <vector>

#include "framework/runtime/launch/interfaces.h"
#include "tests/support/host/testing.h"

namespace keel {
namespace {

OutsideLaunch FourRanks(const std::string& host, int local_ranks) {
  OutsideLaunch launch;
  launch.ranks = 4;
  launch.local_ranks = local_ranks;
  launch.host = host;
  launch.port = 29500;
  return launch;
}

TEST(AddressTest, RanksOnOneHostUseLoopback) {
  const ScopedVariable interfaces("GLOO_SOCKET_IFNAME", std::nullopt);
  EXPECT_EQ(Must(OwnAddress(FourRanks("::1", 4))), "127.0.0.1");
}

TEST(AddressTest, TheFirstNamedInterfaceWins) {
  const ScopedVariable interfaces("GLOO_SOCKET_IFNAME", "lo,absent0");
  EXPECT_EQ(Must(OwnAddress(FourRanks("127.0.1.1", 2))), "127.0.0.1");
}

TEST(AddressTest, RefusesAnInterfaceThatIsNotThere) {
  const ScopedVariable interfaces("GLOO_SOCKET_IFNAME", "absent0");
  for (const int local_ranks : {2, 4}) {
    EXPECT_THAT(OwnAddress(FourRanks("127.0.0.1", local_ranks)),
                IsRefused("GLOO_SOCKET_IFNAME", "absent0", "this host has lo"));
  }
}

TEST(AddressTest, NeverOffersLoopbackToOtherHosts) {
  const ScopedVariable interfaces("GLOO_SOCKET_IFNAME", std::nullopt);
  const absl::StatusOr<std::string> address = OwnAddress(FourRanks("127.0.1.1", 2));
  // Which of the two depends on this machine's interfaces.
  if (address.ok()) {
    EXPECT_THAT(*address, testing::Not(testing::StartsWith("127.")));
  } else {
    EXPECT_THAT(address, IsRefused("127.0.1.1", "GLOO_SOCKET_IFNAME"));
  }
}

std::vector<InterfaceAddress> MadeUpInterfaces() {
  return {{"lo", {"127.0.0.1", AF_INET, true}},
          {"eth0", {"2001:db8::1", AF_INET6, false}},
          {"eth0", {"192.0.2.1", AF_INET, false}},
          {"eth0", {"192.0.2.9", AF_INET, false}},
          {"ib0", {"2001:db8::2", AF_INET6, false}}};
}

TEST(InterfacesTest, PrefersTheFamilyThatIsAskedFor) {
  EXPECT_EQ(Must(AddressOfInterface(MadeUpInterfaces(), "eth0", AF_INET)), "192.0.2.1");
  EXPECT_EQ(Must(AddressOfInterface(MadeUpInterfaces(), "eth0", AF_INET6)), "2001:db8::1");
  EXPECT_EQ(Must(AddressOfInterface(MadeUpInterfaces(), "ib0", AF_INET)), "2001:db8::2");
  EXPECT_THAT(AddressOfInterface(MadeUpInterfaces(), "eth", AF_INET),
              IsRefused("lo, eth0 and ib0"));
}

TEST(InterfacesTest, DoesNotGuessBetweenOutwardInterfaces) {
  EXPECT_EQ(Must(OnlyOutwardAddress(MadeUpInterfaces(), AF_INET)), "192.0.2.1");
  EXPECT_THAT(OnlyOutwardAddress(MadeUpInterfaces(), AF_INET6), IsRefused("eth0 or ib0"));
  EXPECT_THAT(OnlyOutwardAddress({MadeUpInterfaces().front()}, AF_INET),
              IsRefused("no other interface"));
}

}  // namespace
}  // namespace keel

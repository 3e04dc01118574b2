#include "framework/compute/collectives/store.h"

#include <torch/csrc/distributed/c10d/FileStore.hpp>
#include <torch/csrc/distributed/c10d/PrefixStore.hpp>
#include <torch/csrc/distributed/c10d/TCPStore.hpp>

namespace keel {
namespace {

c10::intrusive_ptr<c10d::Store> TcpStore(const Rendezvous& rendezvous, bool serves) {
  c10d::TCPStoreOptions options;
  options.port = rendezvous.store_port;
  options.isServer = serves;
  options.waitWorkers = false;
  options.timeout = rendezvous.timeout;
  options.useLibUV = false;  // Some builds of libtorch lack libuv.
  return c10::make_intrusive<c10d::TCPStore>(rendezvous.store_host, options);
}

}  // namespace

c10::intrusive_ptr<c10d::Store> OpenStore(const Rendezvous& rendezvous, const std::string& name) {
  if (rendezvous.folder.empty()) {
    return c10::make_intrusive<c10d::PrefixStore>(rendezvous.key_prefix + name,
                                                  TcpStore(rendezvous, /*serves=*/false));
  }
  // With a worker count of -1, the store does not delete its file. The folder's owner does.
  auto store = c10::make_intrusive<c10d::FileStore>((rendezvous.folder / name).string(), -1);
  store->setTimeout(rendezvous.timeout);
  return store;
}

c10::intrusive_ptr<c10d::Store> HostStore(const Rendezvous& rendezvous) {
  return TcpStore(rendezvous, /*serves=*/true);
}

}  // namespace keel

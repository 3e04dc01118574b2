// The registry, which maps a name in a config to the module that implements it.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/core/base/text.h"
#include "framework/core/config/options.h"

namespace keel {

namespace internal {
// Returns the process-wide table of the modules of one kind, which `make` creates on the first
// call. The table lives in Keel's library, so that a plugin shares it however its symbols are
// bound.
void* EntriesOfKind(std::string_view kind, void* (*make)());
}  // namespace internal

// The modules that implement the interface `Base`. Messages call them by `Base::kKind`, such as
// "loss".
//
// A module's constructor takes Options&, declares its options and does nothing costly: `keel list`
// constructs every module. Registration happens before main and as plugins are loaded; after that
// any thread may read.
template <typename Base>
class Registry {
 public:
  struct Entry {
    std::string summary;
    std::function<std::unique_ptr<Base>(Options&)> make;
    bool ambiguous = false;  // Two modules were registered under this name.
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  template <typename Module>
  static bool Add(std::string_view name, std::string_view summary) noexcept {
    const auto make = [](Options& options) -> std::unique_ptr<Base> {
      if constexpr (std::is_constructible_v<Module, Options&>) {
        return std::make_unique<Module>(options);
      } else {
        return std::make_unique<Module>();
      }
    };
    return AddFactory(name, summary, make);
  }

  // Registers a function that makes the module, for one whose class depends on its options.
  static bool AddFactory(std::string_view name, std::string_view summary,
                         decltype(Entry::make) make) noexcept {
    const auto [place, added] =
        MutableEntries().emplace(name, Entry{std::string(summary), std::move(make)});
    place->second.ambiguous = !added;
    return added;
  }

  static const Entries& entries() { return MutableEntries(); }

  static std::vector<std::string> Names() {
    std::vector<std::string> names;
    for (const auto& [name, entry] : entries()) names.push_back(name);
    return names;
  }

  // Constructs the module `name`, which reads its options from `section`. Returns an error if the
  // name is unknown or ambiguous. Errors in the options are recorded in the config, not returned.
  static absl::StatusOr<std::unique_ptr<Base>> Make(std::string_view name, const Options& section) {
    const auto found = entries().find(name);
    if (found == entries().end()) {
      return InputError("unknown ", Base::kKind, " ", Quoted(name), " (there is ",
                        ListOf(Names(), "and"), ")", DidYouMean(name, Names()));
    }
    if (found->second.ambiguous) {
      return InputError("two modules are registered as the ", Base::kKind, " ", Quoted(name));
    }
    Options options = section;
    return found->second.make(options);
  }

 private:
  static Entries& MutableEntries() {
    static void* entries =
        internal::EntriesOfKind(Base::kKind, []() -> void* { return new Entries; });
    return *static_cast<Entries*>(entries);
  }
};

}  // namespace keel

// Registers `Module` under `name`. Use it at namespace scope. `keel list` prints `summary`. A
// module without options needs no constructor.
#define KEEL_REGISTER(Base, name, Module, summary)                               \
  [[maybe_unused]] static const bool KEEL_CONCAT(kKeelRegistered, __COUNTER__) = \
      ::keel::Registry<Base>::Add<Module>(name, summary)

#include "framework/runtime/job/guarded.h"

#include <new>

#include <c10/util/Exception.h>

#include "framework/compute/collectives/group.h"

namespace keel {

absl::Status Guarded(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const CommunicationError& error) {
    return absl::AbortedError(error.what());
  } catch (const c10::OutOfMemoryError& error) {
    return absl::ResourceExhaustedError(error.what_without_backtrace());
  } catch (const c10::Error& error) {
    const std::string_view message = error.what_without_backtrace();
    // The CPU allocator's error has no type of its own.
    if (const size_t start = message.find("can't allocate memory"); start != message.npos)
      return absl::ResourceExhaustedError(absl::StrCat("out of memory: ", message.substr(start)));
    return RunError(message);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  } catch (const std::exception& error) {
    return RunError(error.what());
  }
}

}  // namespace keel

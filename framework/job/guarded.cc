#include "framework/job/guarded.h"

#include <new>

#include <c10/util/Exception.h>

#include "framework/distributed/group.h"

namespace keel {

absl::Status Guarded(const std::function<absl::Status()>& work) {
  try {
    return work();
  } catch (const CommunicationError& error) {
    return absl::AbortedError(error.what());
  } catch (const c10::Error& error) {
    return RunError(error.what_without_backtrace());
  } catch (const std::bad_alloc&) {
    return RunError("out of memory");
  } catch (const std::exception& error) {
    return RunError(error.what());
  }
}

}  // namespace keel

#include "framework/core/base/build_id.h"

#include <elf.h>
#include <link.h>

#include <cstring>
#include <span>
#include <string_view>

#include <absl/strings/escaping.h>

#include "framework/core/base/range.h"

namespace keel {
namespace {

// Returns the build id in these ELF notes, or "". A note is a header, a name and a value, each
// padded to four bytes.
std::string FindInNotes(std::string_view notes) {
  while (notes.size() >= sizeof(ElfW(Nhdr))) {
    ElfW(Nhdr) header;
    std::memcpy(&header, notes.data(), sizeof(header));
    const size_t value = sizeof(header) + 4 * DivideRoundingUp(header.n_namesz, 4);
    const size_t end = value + 4 * DivideRoundingUp(header.n_descsz, 4);
    if (end > notes.size()) break;
    if (header.n_type == NT_GNU_BUILD_ID)
      return absl::BytesToHexString(notes.substr(value, header.n_descsz));
    notes.remove_prefix(end);
  }
  return "";
}

int VisitObject(dl_phdr_info* object, size_t /*size*/, void* id) {
  static const char anchor = 0;  // Its address tells this library from the others.
  const uintptr_t own = reinterpret_cast<uintptr_t>(&anchor) - object->dlpi_addr;
  bool is_own = false;
  std::string found;
  for (const ElfW(Phdr) & segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    is_own |= segment.p_type == PT_LOAD && own - segment.p_vaddr < segment.p_memsz;
    if (segment.p_type != PT_NOTE) continue;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers.
    const auto* start = reinterpret_cast<const char*>(object->dlpi_addr + segment.p_vaddr);
    found += FindInNotes({start, segment.p_memsz});
  }
  if (is_own) *static_cast<std::string*>(id) = found;
  return is_own ? 1 : 0;
}

}  // namespace

std::string BuildId() {
  std::string id;
  dl_iterate_phdr(VisitObject, &id);
  return id;
}

}  // namespace keel

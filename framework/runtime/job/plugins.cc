#include "framework/runtime/job/plugins.h"

#include <dlfcn.h>
#include <elf.h>

#include <cstring>
#include <string_view>

// From tools/cmake/stamp.cc.in, which is compiled into the library and into every plugin.
extern "C" [[gnu::visibility("hidden")]] const char keel_build_stamp[];

namespace keel {
namespace {

// dlopen would crash on a truncated file. The section headers come last, so check that they fit.
absl::Status CheckWhole(std::string_view file) {
  Elf64_Ehdr header{};
  if (file.size() < sizeof(header) || !file.starts_with(ELFMAG))
    return InputError("it is not a shared library");
  std::memcpy(&header, file.data(), sizeof(header));
  if (header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr) <= file.size()) return absl::OkStatus();
  return InputError("it is cut short");
}

absl::Status CheckStamp(std::string_view file) {
  const std::string_view ours = keel_build_stamp;
  const std::string_view marker = ours.substr(0, ours.find(':') + 1);
  size_t at = file.find(marker);
  if (at == std::string_view::npos) {
    return InputError(
        "it does not say which Keel it was built against; link it with the CMake target "
        "Keel::keel");
  }
  for (; at != std::string_view::npos; at = file.find(marker, at + 1)) {
    const std::string_view theirs = file.substr(at, file.find('\0', at) - at);
    if (theirs == ours) continue;
    return InputError("it was built against ", theirs.substr(marker.size(), 200), ", and this is ",
                      ours.substr(marker.size()), "; build it again against this one");
  }
  return absl::OkStatus();
}

PythonLoader python_loader = nullptr;

absl::Status LoadPythonPlugin(const fs::path& path) {
  if (python_loader != nullptr) return python_loader(fs::absolute(path));
  return InputError("it is Python, and this `keel` is the C++ command. Use the `keel` that Keel's ",
                    "Python package installs, or `python -m keel`");
}

}  // namespace

void SetPythonLoader(PythonLoader loader) { python_loader = loader; }

absl::Status LoadPlugin(const fs::path& path) {
  const absl::StatusOr<MappedFile> file = MappedFile::Open(path);
  if (!file.ok()) return WithContext(file.status(), "plugins");
  const std::string context = "cannot load the plugin " + path.string();
  if (path.extension() == ".py") return WithContext(LoadPythonPlugin(path), context);
  KEEL_RETURN_IF_ERROR(WithContext(CheckWhole(file->bytes()), context));
  KEEL_RETURN_IF_ERROR(WithContext(CheckStamp(file->bytes()), context));
  if (dlopen(fs::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr) return absl::OkStatus();
  return InputError(context, ": ", dlerror());
}

}  // namespace keel

// `keel new-loss`: a plugin project from tools/plugin_template.

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "framework/output/run_folder/run_folder.h"
#include "framework/training/objective/loss.h"
#include "tools/cli/commands.h"
#include "tools/cli/python_host.h"

namespace keel {
namespace {

std::string TemplateFile(const std::string& name) {
  static const std::map<std::string, std::string> files = {
#include <plugin_template.inc>
  };
  return files.at(name);
}

absl::Status CheckName(const std::string& name) {
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '_';
  };
  if (name.empty() || name.size() > 64 || !absl::ascii_islower(name[0]) ||
      !std::ranges::all_of(name, allowed)) {
    return InputError("the name ", Quoted(name),
                      " must be a lower-case letter followed by up to 63 ",
                      "such letters, digits and underscores");
  }
  if (Registry<Loss>::entries().contains(name))
    return InputError("there is already a loss ", Quoted(name));
  if (name == "keel") return InputError("a plugin cannot have the name of Keel's own library");
  if (Exists(name)) return InputError(name, " already exists");
  return absl::OkStatus();
}

// The "My" prefix keeps the name from colliding with one of Keel's own classes.
std::string ClassName(const std::string& name) {
  std::string joined = "My";
  for (const std::string_view word : absl::StrSplit(name, '_', absl::SkipEmpty())) {
    absl::StrAppend(&joined, absl::AsciiStrToUpper(word.substr(0, 1)), word.substr(1));
  }
  return name.starts_with("my_") && joined.size() > 4 ? joined.substr(2) : joined;
}

std::string CMakeString(const fs::path& path) {
  return "\"" + absl::StrReplaceAll(path.string(), {{"\\", "\\\\"}, {"\"", "\\\""}, {"$", "\\$"}}) +
         "\"";
}

std::string LocalSettings() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::string text =
      absl::StrCat("# Where Keel is on this machine, and the compiler that built it.\n",
                   "set(Keel_DIR ", CMakeString(prefix / "lib/cmake/Keel"), " CACHE PATH \"\")\n");
  if (Exists(KEEL_COMPILER)) {
    absl::StrAppend(&text, "set(CMAKE_CXX_COMPILER ", CMakeString(KEEL_COMPILER),
                    " CACHE FILEPATH \"\")\n");
  }
  return text;
}

bool IsOnPath(std::string_view program) {
  const char* path = std::getenv("PATH");
  const std::vector<std::string> folders = absl::StrSplit(path == nullptr ? "" : path, ':');
  return std::ranges::any_of(
      folders, [&](const std::string& folder) { return Exists(fs::path(folder) / program); });
}

absl::Status WriteProject(const std::string& name,
                          const std::map<std::string, std::string>& files) {
  return PublishFolder(name, [&](const fs::path& folder) -> absl::Status {
    for (const auto& [file, contents] : files)
      KEEL_RETURN_IF_ERROR(WriteFile(folder / file, contents));
    return absl::OkStatus();
  });
}

std::string Filled(const std::string& file, const std::string& name) {
  return absl::StrReplaceAll(TemplateFile(file), {{"my_loss", name}, {"MyLoss", ClassName(name)}});
}

absl::Status NewPythonLoss(const std::string& name, const std::string& scope) {
  const std::string config = absl::StrReplaceAll(Filled("my_loss.toml", name),
                                                 {{"build/lib" + name + ".so", name + ".py"}});
  KEEL_RETURN_IF_ERROR(WriteProject(name, {{name + ".py", Filled(scope + "_loss.py", name)},
                                           {name + ".toml", config},
                                           {"README.md", Filled("README_python.md", name)},
                                           {"rows.jsonl", Filled("rows.jsonl", name)},
                                           {".gitignore", "/runs/\n"}}));
  std::cout << "The loss is in " << name << "/" << name << ".py. Next"
            << (PythonHost().empty() ? ", with the `keel` of Keel's Python package" : "") << ":\n\n"
            << "  cd " << name << "\n"
            << "  keel verify " << name << ".toml\n";
  return absl::OkStatus();
}

}  // namespace

absl::Status NewLossCommand(const std::string& name, const std::string& scope, bool in_python) {
  KEEL_RETURN_IF_ERROR(CheckName(name));
  if (in_python) return NewPythonLoss(name, scope);
  if (!PythonHost().empty()) {
    return InputError(
        "the Python package has no C++ headers; add --python, or use the `keel` of a ",
        "build from source");
  }
  KEEL_RETURN_IF_ERROR(WriteProject(name, {{name + ".cc", Filled(scope + "_loss.cc", name)},
                                           {name + "_test.cc", Filled("my_loss_test.cc", name)},
                                           {name + ".toml", Filled("my_loss.toml", name)},
                                           {"CMakeLists.txt", Filled("project.cmake", name)},
                                           {"README.md", Filled("README.md", name)},
                                           {"rows.jsonl", Filled("rows.jsonl", name)},
                                           {"local.cmake", LocalSettings()},
                                           {".gitignore", "/build/\n/local.cmake\n/runs/\n"}}));

  std::cout << "The loss is in " << name << "/" << name << ".cc. Next:\n\n"
            << "  cd " << name << "\n"
            << "  cmake -S . -B build && cmake --build build --parallel\n"
            << "  keel verify " << name << ".toml\n";
  if (!IsOnPath("cmake") && Exists(KEEL_CMAKE)) {
    std::cout << "\ncmake is not on PATH. The one that built Keel is " << Printable(KEEL_CMAKE)
              << "\n";
  }
  return absl::OkStatus();
}

}  // namespace keel

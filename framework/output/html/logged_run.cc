#include "framework/output/html/logged_run.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/text.h"
#include "framework/output/loggers/logger.h"
#include "framework/output/loggers/run_config.h"
#include "framework/output/run_folder/run_folder.h"

namespace keel {
namespace {

// A SAX handler that accepts a flat object of numbers and nulls, and stops the parser at anything
// else. Building a JSON tree for each line would take several times as long.
class LineReader : public Json::json_sax_t {
 public:
  Metrics metrics;

  bool start_object(size_t /*size*/) override { return !std::exchange(inside_, true); }
  bool end_object() override { return true; }
  bool key(std::string& key) override {
    key_ = key;
    return !metrics.Find(key);
  }
  bool null() override { return Take(NAN); }
  bool number_integer(int64_t value) override { return Take(static_cast<double>(value)); }
  bool number_unsigned(uint64_t value) override { return Take(static_cast<double>(value)); }
  bool number_float(double value, const std::string& /*text*/) override { return Take(value); }

  bool boolean(bool /*value*/) override { return false; }
  bool string(std::string& /*value*/) override { return false; }
  bool binary(Json::binary_t& /*value*/) override { return false; }
  bool start_array(size_t /*size*/) override { return false; }
  bool end_array() override { return false; }
  bool parse_error(size_t /*place*/, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    return false;
  }

 private:
  bool Take(double value) {
    metrics.Set(key_, value);
    return inside_;
  }

  bool inside_ = false;
  std::string key_;
};

absl::Status AddStep(const Metrics& metrics, LoggedRun& run) {
  const double step = metrics.Find("step").value_or(NAN);
  if (!(step >= 0 && step < 0x1p53 && step == std::trunc(step))) {
    return InputError("\"step\" must be a whole number from 0");
  }
  const auto whole = static_cast<int64_t>(step);
  if (whole <= run.last_step) return InputError("step ", whole, " follows step ", run.last_step);
  run.last_step = whole;
  for (const auto& [key, value] : metrics.entries()) {
    if (key == "step") continue;
    Curve& curve = run.curves[key];
    if (curve.empty()) run.keys.push_back(key);
    curve.push_back({step, value});
  }
  return absl::OkStatus();
}

absl::Status ReadLog(const fs::path& path, LoggedRun& run) {
  KEEL_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  KEEL_ASSIGN_OR_RETURN(const std::string_view text, AsUtf8Text(file.bytes(), path));
  int64_t number = 0;
  for (const std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    if (absl::StripAsciiWhitespace(line).empty()) continue;
    LineReader reader;
    absl::Status status;
    // The parser would take a NUL byte for the end of the line.
    if (line.find('\0') == std::string_view::npos && Json::sax_parse(line, &reader)) {
      status = AddStep(reader.metrics, run);
    } else if (line.data() + line.size() == text.data() + text.size()) {
      run.cut_short = true;
    } else {
      status = InputError("expected an object with one number for each key, found ", Quoted(line));
    }
    if (!status.ok()) return WithContext(status, absl::StrCat(path.string(), ":", number));
  }
  return absl::OkStatus();
}

void AddRunsBelow(const fs::path& folder, int levels, std::set<fs::path>& runs) {
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    // A job that is just starting has not written its config yet.
    if (IsRunFolder(entry) && Exists(entry.path() / kConfigFile)) {
      runs.insert(entry);
    } else if (levels > 1 && IsFolder(entry)) {
      AddRunsBelow(entry, levels - 1, runs);
    }
  }
}

}  // namespace

absl::StatusOr<std::vector<fs::path>> FindRuns(const std::vector<fs::path>& folders) {
  constexpr int kLevels = 3;
  std::vector<fs::path> runs;
  std::set<fs::path> seen;
  for (const fs::path& folder : folders) {
    if (!IsFolder(folder)) return InputError("there is no folder ", folder.string());
    std::set<fs::path> found;
    if (IsRunFolder(folder)) {
      found.insert(folder);
    } else {
      AddRunsBelow(folder, kLevels, found);
    }
    if (found.empty()) return InputError(folder.string(), " is not a run folder, and holds none");
    for (const fs::path& run : found) {
      if (seen.insert(fs::canonical(run)).second) runs.push_back(run);
    }
  }
  return runs;
}

absl::StatusOr<LoggedRun> LoggedRun::Read(const fs::path& folder) {
  KEEL_RETURN_IF_ERROR(CheckRunFormat(folder));
  LoggedRun run;
  run.finished = IsFolder(folder / "model");
  KEEL_ASSIGN_OR_RETURN(run.config, ReadRunConfig(folder));
  if (Exists(folder / kMetricsFile)) KEEL_RETURN_IF_ERROR(ReadLog(folder / kMetricsFile, run));
  KEEL_ASSIGN_OR_RETURN(run.samples, ReadLastSamples(folder));
  return run;
}

std::vector<std::string> ShortNames(const std::vector<fs::path>& folders) {
  std::vector<std::string> paths;
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    const fs::path whole = (fs::absolute(folder, ignored) / "").lexically_normal();
    paths.push_back(whole.parent_path().string());
  }
  std::vector<std::string> names;
  for (const std::string& path : paths) {
    size_t slash = path.rfind('/');
    const auto ends_alike = [&](const std::string& other) {
      return other != path && other.ends_with(path.substr(slash));
    };
    while (slash > 0 && slash < path.size() && std::ranges::any_of(paths, ends_alike)) {
      slash = path.rfind('/', slash - 1);
    }
    names.push_back(path.substr(slash + 1));
  }
  return names;
}

}  // namespace keel

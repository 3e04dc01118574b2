// `keel list`: the registries, and the options that their modules declare.

#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "framework/input/data/format.h"
#include "framework/runtime/job/plugins.h"
#include "framework/runtime/job/settings.h"
#include "tools/cli/commands.h"

namespace keel {
namespace {

constexpr std::string_view kConfigKind = "config";

struct Listed {
  std::string name;
  std::string summary;
  std::vector<Declaration> options;
};

struct Kind {
  std::string name;
  std::string_view key;  // The key that selects a module, whose options share its section.
  std::vector<Listed> (*list)();
};

template <typename Base>
std::vector<Listed> List() {
  std::vector<Listed> modules;
  for (const auto& [name, entry] : Registry<Base>::entries()) {
    Config defaults;
    Options options = defaults.Section("");
    const std::unique_ptr<Base> module = entry.make(options);
    std::string summary = entry.summary;
    if constexpr (std::is_same_v<Base, Loss>) {
      summary.insert(0, absl::StrCat("(", ScopeName(module->scope()), " scope) "));
    }
    modules.push_back({name, summary, defaults.declarations()});
  }
  return modules;
}

std::vector<Kind> Kinds() {
  return {{"loss", "loss.name", List<Loss>},
          {"trainer", "trainer.name", List<Trainer>},
          {"reward", "reward.name", List<Reward>},
          {"sampler", "sample.sampler", List<Sampler>},
          {"model", "model.name", List<Architecture>},
          {"optimizer", "optimizer.name", List<Optimizer>},
          {"lr_schedule", "optimizer.schedule", List<RateSchedule>},
          {"data_format", "data.format", List<DataFormat>},
          {"logger", "log.to", List<Logger>},
          {"parallel_state", "parallel.state", List<Mesh>},
          {"device", "run.device", List<Device>},
          {"backend", "parallel.backend", List<Backend>},
          {"gradient_sync", "parallel.gradient_sync", List<GradientSync>},
          {"attention", "parallel.sp_attention, parallel.cp_attention", List<AttentionExchange>},
          {"tensor_exchange", "parallel.tensor_exchange", List<TensorExchange>},
          {"pipeline_schedule", "parallel.schedule", List<Schedule>}};
}

// Breaks `text` at spaces into lines of at most 100 columns, each of which starts with `indent`.
std::string Wrapped(std::string_view text, const std::string& indent) {
  constexpr size_t kColumns = 100;
  std::vector<std::string> lines;
  for (const std::string_view word : absl::StrSplit(text, ' ')) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > kColumns) {
      lines.push_back(absl::StrCat(indent, word));
    } else {
      absl::StrAppend(&lines.back(), " ", word);
    }
  }
  return absl::StrJoin(lines, "\n");
}

void PrintOptions(const std::vector<Declaration>& options, std::string_view indent) {
  for (const Declaration& option : options) {
    std::cout << absl::StreamFormat("%s%s = %s  (%s)\n%s\n", indent, option.key, option.fallback,
                                    option.type,
                                    Wrapped(option.help, absl::StrCat(indent, "    ")));
  }
}

absl::Status PrintConfigKeys(const std::string& section) {
  Config config;
  config.SetString("model.path", "/");  // Leaves out the sizes, which are a model's own options.
  KEEL_RETURN_IF_ERROR(Settings::Read(config).status());
  std::vector<Declaration> options = config.declarations();
  std::erase_if(options, [&](const Declaration& option) {
    return !section.empty() && option.key != section && !option.key.starts_with(section + ".");
  });
  if (options.empty()) return InputError("a config has no section ", Quoted(section));
  PrintOptions(options, "");
  return absl::OkStatus();
}

absl::Status PrintKind(const Kind& kind, const std::string& name, bool with_options) {
  std::vector<Listed> modules = kind.list();
  if (!name.empty()) {
    std::vector<std::string> names(modules.size());
    std::ranges::transform(modules, names.begin(), &Listed::name);
    std::erase_if(modules, [&](const Listed& module) { return module.name != name; });
    if (modules.empty()) {
      return InputError("unknown ", kind.name, " ", Quoted(name), DidYouMean(name, names));
    }
  }
  std::cout << kind.name << " (" << kind.key << ")\n";
  for (const Listed& module : modules) {
    std::cout << absl::StreamFormat("  %-14s %s\n", module.name, module.summary);
    if (with_options) PrintOptions(module.options, "      ");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ListCommand(const std::string& kind, const std::string& name,
                         const std::vector<std::string>& plugins) {
  for (const std::string& plugin : plugins) KEEL_RETURN_IF_ERROR(LoadPlugin(plugin));
  if (kind == kConfigKind) return PrintConfigKeys(name);
  std::vector<std::string> names;
  for (const Kind& each : Kinds()) {
    if (each.name == kind) return PrintKind(each, name, /*with_options=*/true);
    if (kind.empty()) KEEL_RETURN_IF_ERROR(PrintKind(each, "", /*with_options=*/false));
    names.push_back(each.name);
  }
  names.emplace_back(kConfigKind);
  if (!kind.empty()) {
    return InputError("unknown kind ", Quoted(kind), " (there is ", ListOf(names, "and"), ")",
                      DidYouMean(kind, names));
  }
  std::cout
      << "\n`keel list KIND` adds each module's options; `keel list config` shows the rest.\n";
  return absl::OkStatus();
}

}  // namespace keel

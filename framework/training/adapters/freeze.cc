#include "framework/training/adapters/freeze.h"

#include <utility>

#include "framework/training/architecture/decorator.h"
#include "framework/training/architecture/name_patterns.h"

namespace keel {
namespace {

class PartlyFrozen : public ArchitectureDecorator {
 public:
  PartlyFrozen(std::shared_ptr<const Architecture> architecture, std::vector<std::string> patterns)
      : ArchitectureDecorator(std::move(architecture)), patterns_(std::move(patterns)) {}

  Model Build(const TensorParallel& tp) const override {
    Model model = inner().Build(tp);
    for (const Bundle& bundle : model.bundles()) {
      for (Parameter* parameter : bundle)
        parameter->frozen = MatchesAnyPattern(patterns_, parameter->name);
    }
    return model;
  }

 private:
  std::vector<std::string> patterns_;
};

}  // namespace

std::shared_ptr<const Architecture> WithFrozen(std::shared_ptr<const Architecture> architecture,
                                               std::vector<std::string> patterns) {
  return std::make_shared<PartlyFrozen>(std::move(architecture), std::move(patterns));
}

}  // namespace keel

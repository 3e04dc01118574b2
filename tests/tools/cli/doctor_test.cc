// `keel doctor`, and the trace of a step.

#include <map>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "tests/support/host/command.h"

namespace keel {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;

TEST_F(CommandTest, TheDoctorChecksKernelsAndCollectives) {
  EXPECT_THAT(MustKeel("doctor"),
              AllOf(HasSubstr("libtorch 2."), ContainsRegex("cpu +[0-9]+ core"),
                    HasSubstr("gloo, each collective among 3 ranks: ok"),
                    HasSubstr("shared_memory, each collective among 3 ranks: ok"),
                    ContainsRegex("attention +aten +float32, float64 and bfloat16 ok"),
                    HasSubstr("Every check passed")));
}

TEST_F(CommandTest, AProfileShowsThePhasesOfOneStep) {
  MustKeel("train job.toml loss.name=dpo trainer.steps=4 parallel.dp=2 run.profile=true");
  for (const char* rank : {"rank-0.json", "rank-1.json"}) {
    const Json trace = Must(ReadJsonObject(folder_ / "runs/job/profile" / rank));
    std::map<std::string, int> phases;
    for (const Json& event : trace.at("traceEvents")) {
      if (event.value("cat", "") == "user_annotation") ++phases[event.at("name")];
    }
    for (const char* name : {"step", "plan", "prepare", "forward", "reference", "head and loss",
                             "backward", "sum gradients", "optimizer", "report"}) {
      EXPECT_EQ(phases[name], 1) << name;
    }
  }
}

}  // namespace
}  // namespace keel

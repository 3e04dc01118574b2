#include "framework/input/jinja/template.h"

#include <vector>

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/random.h"
#include "tests/support/host/testing.h"

namespace keel::jinja {
namespace {

// The variables, and then pairs of a template and its text, or null where jinja2 fails.
const nlohmann::ordered_json& Recorded() {
  static const auto recorded =
      nlohmann::ordered_json::parse(Must(ReadFile("tests/data/jinja/recorded.json")));
  return recorded;
}

absl::StatusOr<std::string> Render(std::string_view source,
                                   int64_t most_steps = Template::kMostSteps) {
  std::vector<Variable> variables;
  for (auto v = Recorded()[0].begin(); v != Recorded()[0].end(); ++v) {
    variables.push_back({v.key(), &*v});
  }
  KEEL_ASSIGN_OR_RETURN(const Template parsed, Template::Parse(source));
  return parsed.Render(variables, most_steps);
}

std::string Repeated(std::string_view piece, int times) {
  std::string text;
  for (int i = 0; i < times; ++i) text += piece;
  return text;
}

TEST(JinjaTest, RendersAsJinja2Does) {
  ASSERT_GT(Recorded().size(), 80);
  for (size_t i = 1; i < Recorded().size(); ++i) {
    const std::string source = Recorded()[i][0];
    const absl::StatusOr<std::string> text = Render(source);
    if (Recorded()[i][1].is_null()) {
      EXPECT_THAT(text, IsRefused("line 1: ")) << source;
    } else {
      EXPECT_EQ(text.value_or(text.status().ToString()), Recorded()[i][1].get<std::string>())
          << source;
    }
  }
}

TEST(JinjaTest, NamesWhatItDoesNotSupportAndTheLine) {
  for (const auto& [source, construct] : std::vector<std::pair<std::string, std::string>>{
           {"{% include 'a' %}", "the tag \"include\""},
           {"{% for a in b recursive %}{% endfor %}", "a recursive loop"},
           {"{{ 1 | wordwrap }}", "the filter \"wordwrap\""},
           {"{{ [1] | map('center') }}", "the filter \"center\""},
           {"{{ 1 is escaped }}", "the test \"escaped\""},
           {"{{ 'a'.zfill(2) }}", "the method \"zfill\" of a string"},
           {"{{ lipsum() }}", "the function \"lipsum\""},
           {"{{ '%d' % 1 }}", "formatting with \"%\""},
           {"{{ range(*numbers) }}", "unpacking arguments with \"*\""},
           {"{{ schema.items }}", "printing a function"},
           {"{{ 2 ** 64 }}", "an integer of more than 64 bits"},
           {"{% set g = numbers | select %}{{ g | first }}{{ g | first }}",
            "a second pass over a generator"}}) {
    EXPECT_THAT(Render("a\n{# b\n#}" + source),
                IsRefused("line 3: " + construct + " is not supported"));
  }
}

TEST(JinjaTest, ErrorsSayWhatIsWrong) {
  EXPECT_THAT(Render("\n{{ raise_exception('Roles must ' ~\n 'alternate') }}"),
              IsRefused("line 2: the template says: Roles must alternate"));
  EXPECT_THAT(Render("{{ 'a' + turns[0].text }}"), IsRefused("\"text\", which is undefined"));
  EXPECT_THAT(Render("\n{% if 1 %}\na\nb"), IsRefused("the tag on line 2 has no \"endif\""));
}

TEST(JinjaTest, PrintsTheLocalDate) {
  const auto today = [] {
    return absl::FormatTime("%d %b %Y", absl::Now(), absl::LocalTimeZone());
  };
  const std::string before = today();
  const std::string text = Must(Render("{{ strftime_now('%d %b %Y%Z') }}"));
  EXPECT_THAT(text, testing::AnyOf(before, today()));
}

TEST(JinjaTest, BoundsDepth) {
  for (const std::string& source :
       {"{{" + Repeated("(", 9999) + "}}", "{{" + Repeated("-", 9999) + "1}}",
        "{{" + Repeated("not ", 9999) + "1}}", "{{ 1" + Repeated("+1", 9999) + "}}",
        "{{ a" + Repeated(".a", 9999) + "}}", "{{ " + Repeated("1 if 1 else ", 9999) + "1}}",
        Repeated("{% if 1 %}", 9999), "{{ 'a' | map(" + Repeated("'map',", 9999) + ") }}"}) {
    EXPECT_THAT(Render(source), IsRefused("levels deep")) << source.substr(0, 30);
  }
  EXPECT_THAT(Render("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}"), IsRefused("levels deep"));
}

TEST(JinjaTest, BoundsWorkAndSize) {
  const auto grow = [](std::string_view start, std::string_view step, int times) {
    return absl::StrCat("{% set ns = namespace(x=", start, ") %}{% for i in range(", times,
                        ") %}{% set ns.x = ", step, " %}{% endfor %}");
  };
  EXPECT_THAT(Render(grow("1", "[ns.x]", 999)), IsRefused("levels deep"));
  EXPECT_THAT(Render(grow("'a'", "ns.x + ns.x", 99)), IsRefused("longer than 64 MiB"));
  for (const std::string& source :
       {Repeated("{% for a in range(999) %}", 4) + Repeated("{% endfor %}", 4),
        grow("[1]", "ns.x + ns.x", 99), grow("1", "[ns.x, ns.x]", 90) + "{{ ns.x }}",
        grow("1", "[ns.x, ns.x]", 90) + "{{ ns.x == ns.x }}", std::string("{{ '' * 2 ** 62 }}"),
        std::string("{{ 1 ** (2 ** 62) }}")}) {
    EXPECT_THAT(Render(source, 50'000), IsRefused("too many steps")) << source;
  }
}

TEST(JinjaTest, MutatedTemplatesRenderOrAreRefused) {
  const RandomStream random(1, "jinja");
  uint64_t draws = 0;
  const auto below = [&](size_t limit) { return random.Bits(draws++) % limit; };
  const auto any_source = [&]() -> std::string {
    return Recorded()[1 + below(Recorded().size() - 1)][0];
  };
  int rendered = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::string source = any_source();
    for (size_t edits = 1 + below(2); edits > 0; --edits) {
      const std::string donor = any_source();
      const std::string piece = below(4) == 0 ? std::string(1, static_cast<char>(below(256)))
                                              : donor.substr(below(donor.size()), below(8));
      source.replace(below(source.size() + 1), below(4), piece);
    }
    const absl::StatusOr<std::string> text = Render(source, 20'000);
    rendered += text.ok();
    if (!text.ok()) {
      ASSERT_THAT(text, IsRefused("line ")) << source;
    }
  }
  EXPECT_GT(rendered, 250);
}

}  // namespace
}  // namespace keel::jinja

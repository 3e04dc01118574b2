// The property that every piece of text in a row is in the tokens or is reported, on random rows
// that mix the dialects, under templates that each lose something else.

#include <random>

#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/ordered_json.h"
#include "tests/framework/input/data/chat_fixture.h"

namespace keel {
namespace {

// A word that occurs once in its row.
struct PlantedWord {
  std::string text;
  // A part of the report that would excuse its absence, or "" if nothing would.
  std::string excuse;
  bool scored;
};

class RandomRow {
 public:
  explicit RandomRow(int seed) : random_(seed), sharegpt_(OneIn(3)) {
    if (OneIn(3)) row_["source"] = Plant("source");
    if (OneIn(3)) row_["meta"]["note"] = Plant("meta");
    if (OneIn(3)) row_["system"] = Plant("");
    if (OneIn(4))
      row_["history"] = OrderedJson::array({OrderedJson::array({Plant(""), Plant("")})});
    if (OneIn(3)) {
      const OrderedJson tools = {{{"name", Plant("tools")}, {"description", Plant("tools")}}};
      row_[Pick({"tools", "functions"})] = MaybeAsText(tools);
    }
    if (OneIn(5)) {
      row_["instruction"] = Plant("");
      row_["input"] = Plant("");
      row_[Pick({"output", "response"})] = Plant("", true);
      return;
    }
    for (int exchanges = 1 + Below(3); exchanges > 0; --exchanges) {
      AddMessage(sharegpt_ ? "human" : "user", Content(Plant("")));
      if (OneIn(4)) AddToolUse();
      AddAnswer(exchanges == 1 || !OneIn(3));
    }
    if (OneIn(5)) AddMessage("user", Plant("after the last scored"));
    row_[sharegpt_ ? "conversations" : "messages"] = messages_;
  }

  std::string text() const { return row_.dump(); }
  const std::vector<PlantedWord>& words() const { return words_; }

 private:
  int Below(int count) { return static_cast<int>(random_() % count); }
  bool OneIn(int count) { return Below(count) == 0; }
  const char* Pick(const std::vector<const char*>& choices) {
    return choices[Below(static_cast<int>(choices.size()))];
  }

  std::string Plant(std::string excuse, bool scored = false) {
    words_.push_back({absl::StrCat("W", words_.size(), "w"), std::move(excuse), scored});
    return words_.back().text;
  }

  OrderedJson MaybeAsText(const OrderedJson& value) {
    return OneIn(2) ? value : OrderedJson(value.dump());
  }

  OrderedJson Content(const std::string& text) {
    if (!OneIn(3)) return text;
    return OrderedJson::array({{{"type", "text"}, {Pick({"text", "value"}), text}}});
  }

  OrderedJson& AddMessage(const char* role, const OrderedJson& content) {
    OrderedJson& message = messages_.emplace_back();
    message[sharegpt_ ? "from" : "role"] = role;
    message[sharegpt_ ? "value" : "content"] = content;
    if (OneIn(6)) {
      const char* key = Pick({"name", "comment"});
      message[key] =
          Plant(words_.back().excuse == "after the last scored" ? "after the last" : key);
    }
    return message;
  }

  void AddToolUse() {
    const OrderedJson call = {{"name", Plant("", true)},
                              {"arguments", MaybeAsText({{"k", Plant("", true)}})}};
    if (OneIn(2)) {
      AddMessage(Pick({"function_call", "tool_call"}), MaybeAsText(call));
    } else if (OneIn(2)) {
      AddMessage("assistant", nullptr)["function_call"] = call;
    } else {
      const OrderedJson whole = {{"id", Plant("tool_calls[].id")}, {"function", call}};
      AddMessage("assistant", "")["tool_calls"] = MaybeAsText(OrderedJson::array({whole}));
    }
    AddMessage(Pick({"tool", "observation", "function"}), MaybeAsText({{"v", Plant("")}}));
  }

  void AddAnswer(bool scored) {
    const std::string answer = Plant("", scored);
    const int style = Below(4);
    const std::string reasoning = style == 0 ? "" : Plant(scored ? "" : "not scored", scored);
    OrderedJson content = Content(answer);
    if (style == 1) content = absl::StrCat("<think>", reasoning, "</think>", answer);
    if (style == 2) content = {{{"type", "reasoning"}, {"text", reasoning}}, {{"text", answer}}};
    OrderedJson& message = AddMessage(sharegpt_ ? "gpt" : "assistant", content);
    if (style == 3) message[Pick({"reasoning_content", "thinking"})] = reasoning;
    if (!scored || OneIn(3)) message[Pick({"weight", "loss", "train", "loss_mask"})] = scored;
  }

  std::mt19937 random_;
  bool sharegpt_;
  OrderedJson row_ = OrderedJson::object();
  OrderedJson messages_ = OrderedJson::array();
  std::vector<PlantedWord> words_;
};

class NothingLostTest : public ChatRowTest, public testing::WithParamInterface<std::string> {};

TEST_P(NothingLostTest, EveryWordIsInTheTokensOrReportedAndAnAnswerIsScoredOnce) {
  UseTemplate(GetParam());
  settings_.as_chat = true;
  const Tokenizer& tokenizer = *Must(LoadTokenizer());
  rules_.tokenizer = [&] { return &tokenizer; };
  int excused = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const RandomRow row(seed);
    SCOPED_TRACE(row.text());
    std::string all;
    std::string scored;
    for (const OwnedExample& example : Must(EncodeAll(row.text()))) {
      all += Spell(example);
      for (const int64_t at : example.ScoredIndices(0)) {
        scored += tokenizer.Decode({&example.responses[0][at], 1});
      }
    }
    const std::string report =
        absl::StrJoin(findings_.unused_keys, " ") + absl::StrJoin(findings_.remarks, " ");
    for (const auto& [word, excuse, is_scored] : row.words()) {
      EXPECT_EQ(absl::StrContains(scored, word), is_scored) << word << " in " << all;
      EXPECT_EQ(scored.find(word), scored.rfind(word)) << word << " in " << all;
      if (absl::StrContains(all, word)) continue;
      EXPECT_TRUE(!excuse.empty() && absl::StrContains(report, excuse))
          << word << " is neither in " << all << " nor in the report: " << report;
      ++excused;
    }
  }
  EXPECT_GT(excused, 100);
}

// `body` shows a message's content, after `header`.
std::string LosingTemplate(std::string_view header, std::string_view body,
                           std::string_view prompt) {
  return absl::StrCat(
      "{% for m in messages %}", header,
      "{% set text = m.content if m.content is string else m.content | tojson %}", body,
      "{% for c in m.tool_calls or [] %}{{ c.function | tojson }}{% endfor %}<e>{% endfor %}",
      "{% if add_generation_prompt %}", prompt, "{% endif %}");
}

INSTANTIATE_TEST_SUITE_P(
    Templates, NothingLostTest,
    testing::Values(
        std::string(kToolTemplate),
        // It shows no tools and no reasoning field.
        LosingTemplate("{{ m.role }}:", "{{ text }}", "assistant:"),
        // It cuts all reasoning, and opens a block of it in the prompt, as DeepSeek-R1's does.
        LosingTemplate("{{ m.role }}:", "{{ text.split('</think>')[-1] }}", "assistant:<think>\n"),
        // It keeps only the last turn's reasoning, as Qwen3's does, and only users' names.
        LosingTemplate("{{ m.role }}{{ m.name if m.role == 'user' }}:",
                       "{{ (m.reasoning_content or '') + text if loop.last "
                       "else text.split('</think>')[-1] }}",
                       "assistant:")),
    [](const auto& info) { return absl::StrCat(info.index); });

}  // namespace
}  // namespace keel

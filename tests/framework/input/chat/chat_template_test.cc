#include "framework/input/chat/chat_template.h"

#include <iostream>

#include <nlohmann/json.hpp>

#include "tests/support/host/testing.h"

namespace keel {
namespace {

using Value = ChatTemplate::Value;

class ChatTemplateTest : public testing::Test {
 protected:
  void WriteConfig(std::string_view json) { folder_.Write("tokenizer_config.json", json); }
  void WriteTemplate(std::string_view source) { folder_.Write("chat_template.jinja", source); }

  absl::StatusOr<std::string> Render(std::string_view variables = "{}",
                                     std::string_view messages = R"([{"role": "user"}])") {
    KEEL_ASSIGN_OR_RETURN(const auto chat, ChatTemplate::Load(folder_.path()));
    return chat->Render(Value::parse(messages), true, Value::parse(variables));
  }

  TestFolder folder_;
};

TEST_F(ChatTemplateTest, GivesTheTemplateItsVariables) {
  WriteTemplate("{{ messages }} {{ add_generation_prompt }} {{ tools }} {{ documents }} {{ x }}\n");
  EXPECT_EQ(Must(Render(R"({"x": {"b": 1, "a": 2.0}})")),
            "[{'role': 'user'}] True None None {'b': 1, 'a': 2.0}");
}

TEST_F(ChatTemplateTest, DropsNullFieldsAndGivesReasoningBothNames) {
  WriteTemplate("{{ messages }}");
  EXPECT_EQ(Must(Render("{}", R"([{"a": null, "b": [null]}, {"reasoning": "r"}])")),
            "[{'b': [None]}, {'thinking': 'r', 'reasoning': 'r', 'reasoning_content': 'r'}]");
}

TEST_F(ChatTemplateTest, PrefersTheFileToTheConfig) {
  WriteConfig(R"({"chat_template": "config"})");
  EXPECT_EQ(Must(Render()), "config");
  WriteTemplate("file");
  EXPECT_EQ(Must(Render()), "file");
}

TEST_F(ChatTemplateTest, ChoosesAmongNamedTemplates) {
  WriteConfig(R"({"chat_template": [{"name": "tool_use", "template": "tools"},
      {"name": "default", "template": "plain"}, {"name": "rag", "template": "{% broken"}]})");
  EXPECT_EQ(Must(Render(R"({"tools": null})")), "plain");
  EXPECT_EQ(Must(Render(R"({"tools": []})")), "tools");
  WriteTemplate("file");
  folder_.Write("additional_chat_templates/tool_use.jinja", "{% broken %}");
  EXPECT_EQ(Must(Render()), "file");
  EXPECT_THAT(Render(R"({"tools": []})"), IsRefused("tool_use.jinja: line 1"));
}

TEST_F(ChatTemplateTest, ReadsSpecialTokens) {
  WriteTemplate(
      "{{ bos_token }},{{ eos_token }},{{ pad_token }},{{ add_bos_token }},{{ a_token }}");
  WriteConfig(R"({"bos_token": {"content": "B"}, "eos_token": "E", "pad_token": null,
                  "add_bos_token": true, "extra_special_tokens": {"a_token": "A"}})");
  EXPECT_EQ(Must(Render()), "B,E,,,A");
  EXPECT_EQ(Must(Render(R"({"bos_token": "mine"})")), "mine,E,,,A");
  folder_.Write("special_tokens_map.json", R"({"eos_token": {"content": "M"}})");
  EXPECT_EQ(Must(Render()), "B,M,,,A");
  WriteConfig(R"({"eos_token": "E", "added_tokens_decoder": {}})");
  EXPECT_EQ(Must(Render()), ",E,,,");
}

TEST_F(ChatTemplateTest, RefusesAFolderWithoutAUsableTemplate) {
  EXPECT_THAT(Render(), IsRefused("has no chat template"));
  WriteConfig(R"({"chat_template": 3})");
  EXPECT_THAT(Render(), IsRefused("tokenizer_config.json: chat_template must be a string"));
  WriteConfig(R"({"chat_template": [{"name": "rag", "template": ""}]})");
  EXPECT_THAT(Render(), IsRefused("none named \"default\""));
  WriteTemplate("\n{% import 'a' as b %}");
  EXPECT_THAT(ChatTemplate::Load(folder_.path()),
              IsRefused("chat_template.jinja: line 2: the tag \"import\""));
}

TEST_F(ChatTemplateTest, RefusesWhatIsNoConversation) {
  WriteTemplate("{{ raise_exception('No system turn') }}");
  EXPECT_THAT(Render("{}", "[]"), IsRefused("must have a message"));
  EXPECT_THAT(Render("{}", "[1]"), IsRefused("a list of objects"));
  EXPECT_THAT(Render("[1]"), IsRefused("variables must be an object"));
  EXPECT_THAT(Render(), IsRefused("chat_template.jinja: line 1", "No system turn"));
}

// `make test-templates` records the cases and runs this test. `make test` leaves it out.
using RealTemplatesTest = ChatTemplateTest;

TEST_F(RealTemplatesTest, RenderAsInTransformers) {
  const char* file = std::getenv("KEEL_TEMPLATE_CASES");
  if (file == nullptr) GTEST_SKIP() << "run `make test-templates`";
  const Value cases = Value::parse(Must(ReadFile(file)));
  WriteConfig(cases["config"].dump());
  int equal = 0;
  int refused = 0;
  for (const Value& recorded : cases["templates"]) {
    WriteTemplate(recorded["source"].get<std::string>());
    const auto loaded = ChatTemplate::Load(folder_.path());
    EXPECT_TRUE(loaded.ok()) << recorded["name"] << ": " << loaded.status();
    for (size_t i = 0; loaded.ok() && i < cases["chats"].size(); ++i) {
      const Value& chat = cases["chats"][i];
      const absl::StatusOr<std::string> text =
          (*loaded)->Render(chat["messages"], chat["add_generation_prompt"], chat["variables"]);
      const Value actual = text.ok() ? Value(*text) : Value();
      const Value& expected = recorded["texts"][i];
      EXPECT_EQ(actual.dump(), expected.dump())
          << recorded["name"] << ", conversation " << i << ": " << text.status();
      (text.ok() ? equal : refused) += actual == expected;
    }
  }
  std::cout << cases["templates"].size() << " templates: " << equal << " equal texts, " << refused
            << " conversations refused by both\n";
  EXPECT_GT(equal, 0);
}

}  // namespace
}  // namespace keel

// What the tests of rows that go through a chat template share.
#pragma once

#include <string_view>

#include "tests/framework/input/data/fixture.h"

namespace keel {

// A turn has the first letter of its role as a header, and ends in a token that is not eos_token.
inline constexpr std::string_view kLetterTemplate =
    R"({{ bos_token }}{% for m in messages %}{{ m.role[0] + ':' + m.content + '<e>\n' }})"
    R"({% endfor %}{% if add_generation_prompt %}a:{% endif %})";

// Shows all that a conversation can hold.
inline constexpr std::string_view kToolTemplate =
    "{% if tools %}{{ tools | tojson }}{% endif %}{% for m in messages %}{{ m.role[0] }}:"
    "{% if m.reasoning_content %}({{ m.reasoning_content }}){% endif %}"
    "{{ m.content if m.content is string else m.content | tojson }}"
    "{% for c in m.tool_calls or [] %}{{ c.function.name }}{{ c.function.arguments | tojson }}"
    "{% endfor %}<e>{% endfor %}"
    "{% if add_generation_prompt %}a:{{ '()' if enable_thinking is false }}{% endif %}";

class ChatRowTest : public DataTest {
 protected:
  ChatRowTest() {
    tokenizer_config_ = R"({"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<e>"})";
    more_special_tokens_ = {"<e>", "<u>"};
    rules_.vocabulary_size += 2;
    rules_.tokenizer_folder = folder_ / "model";
    UseTemplate(kLetterTemplate);
  }

  void UseTemplate(std::string_view text) { folder_.Write("model/chat_template.jinja", text); }
  // A template without a generation prompt, with `turn` as the expression for each message.
  void UseTurn(std::string_view turn) {
    UseTemplate(absl::StrCat("{% for m in messages %}{{ ", turn, " }}{% endfor %}"));
  }
};

}  // namespace keel

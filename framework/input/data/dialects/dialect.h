// A dialect is the way in which one trainer, or one family of data sets, writes its rows.
//
// Real files mix dialects, such as ShareGPT's messages with LLaMA-Factory's tool calls. So Keel
// does not decide which dialect a row is in. Each dialect adds spellings and readers, and every row
// is read with all of them. To add one, write its file in this folder and list it in dialect.cc.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "framework/core/base/status.h"
#include "framework/input/chat/conversation.h"
#include "framework/input/data/fields.h"

namespace keel {

// What a key holds.
enum class Meaning : uint8_t {
  // Keys of a row.
  kPrompt,
  kResponse,
  kChosen,
  kRejected,
  kConversation,
  kMedia,  // Images, sound or video, which Keel refuses.
  // Keys of a message.
  kRole,
  kContent,
  kReasoning,
  kWeight,
  kPartialWeights,  // Weights for parts of a message, which Keel refuses.
};

// A role of its own, for a message whose content is a tool call. It becomes the assistant's turn.
inline constexpr std::string_view kToolCallRole = "tool_call";

// What a row keeps beside its prompt or its messages.
struct RowContext {
  std::vector<Turn> history;
  OrderedJson variables = OrderedJson::object();  // See Conversation::variables.
};

// A sequence that a row gives with its own mask. Each piece is text or token ids.
struct LabelledSequence {
  struct Piece {
    std::string text;
    std::vector<TokenId> ids;
    bool scored = true;
  };
  std::string name;  // Of its key, for error messages.
  std::vector<Piece> pieces;
};

// A reader leaves alone whatever it does not recognise, which is then reported as unread.
struct Dialect {
  // Where a row has several keys of one meaning, the first in the order of Dialects() is read.
  std::vector<std::pair<Meaning, std::string_view>> keys;
  // Each spelling of a role, with the role of Turn that it stands for.
  std::vector<std::pair<std::string_view, std::string_view>> roles;
  absl::Status (*read_message)(const Fields& message, Turn& turn) = nullptr;
  absl::Status (*read_context)(const Fields& row, RowContext& context) = nullptr;
  absl::StatusOr<std::optional<LabelledSequence>> (*read_labelled)(const Fields& row,
                                                                   int64_t vocabulary) = nullptr;
};

Dialect OpenAiDialect();
Dialect OpenAiFunctionsDialect();
Dialect TrlDialect();
Dialect InputIdsDialect();
Dialect ShareGptDialect();
Dialect AlpacaDialect();
Dialect LlamaFactoryDialect();
Dialect MsSwiftDialect();
Dialect VerlDialect();
Dialect AxolotlDialect();

const std::vector<Dialect>& Dialects();

// Returns the keys with this meaning that `fields` has, in the order of Dialects().
std::vector<std::string_view> KeysOf(const Fields& fields, Meaning meaning);
std::optional<std::string_view> FirstKeyOf(const Fields& fields, Meaning meaning);

// Reads a list of objects, such as tools or tool calls, with its key order. It may be written as
// JSON in a string, and a lone object is a list of one. A missing key gives an empty list.
absl::StatusOr<std::vector<OrderedJson>> ReadObjects(const Fields& fields, std::string_view key);
absl::StatusOr<std::vector<OrderedJson>> AsObjects(const Fields& fields, const Field& field);

// Puts a function's schema, or a call's name and arguments, under the key "function", as templates
// expect. An object that has that key already is returned as it is.
OrderedJson AsFunction(OrderedJson object);

}  // namespace keel

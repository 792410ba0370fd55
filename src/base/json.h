#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>

#include "base/json_fwd.h"

namespace ainic {

/// Throws an Error that names `what` when the text is not JSON, or nests more than 64 deep.
Json parse_json(std::string_view text, std::string_view what);

/// On one line, or indented. Bytes that are not UTF-8 become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

/// The member, or null when it is absent or `object` is not an object.
const Json& member(const Json& object, const char* key);

/// The member's text, or "" when it is absent or not a string.
std::string text_member(const Json& object, const char* key);
/// The items of a list that are strings.
std::vector<std::string> texts_in(const Json& list);

Json null_if_empty(const std::string& text);

}  // namespace ainic

/// An empty optional is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(ainic::Json& json, const std::optional<T>& value) {
    json = value ? ainic::Json(*value) : ainic::Json();
  }
  static void from_json(const ainic::Json& json, std::optional<T>& value) {
    value = json.is_null() ? std::nullopt : std::optional<T>(json.get<T>());
  }
};

// Validates and encodes names that become part of a cache path or a URL.
#pragma once

#include <string>
#include <string_view>

namespace keel {

// Returns whether `name` has only letters, digits, '-', '_' and '.', and does not start with '.'.
// Such a name cannot escape a folder.
bool IsPlainName(std::string_view name);

// Returns whether `path` consists of names joined by '/', none of which is empty, "." or "..".
bool IsPathWithinFolder(std::string_view path);

// Returns whether `id` is a valid "name" or "owner/name" by the hub's rules.
bool IsRepositoryId(std::string_view id);

bool IsCommit(std::string_view text);

// Percent-encodes `text`, including its slashes, as one component of a URL.
std::string UrlEncoded(std::string_view text);

}  // namespace keel

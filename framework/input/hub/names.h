// Which names may become part of a path in the cache, or of a URL.
#pragma once

#include <string>
#include <string_view>

namespace keel {

// Letters, digits, '-', '_' and '.', with no '.' in front: it cannot lead out of a folder.
bool IsPlainName(std::string_view name);

// Names joined by '/', none of them empty, "." or "..".
bool IsPathWithinFolder(std::string_view path);

// "name" or "owner/name", by the hub's rules.
bool IsRepositoryId(std::string_view id);

bool IsCommit(std::string_view text);

// Percent-encodes `text` as one part of a URL, slashes too.
std::string UrlEncoded(std::string_view text);

}  // namespace keel

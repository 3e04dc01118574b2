#include "framework/input/hub/etag.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <openssl/evp.h>

namespace keel {
namespace {

constexpr size_t kSha1Digits = 40;
constexpr size_t kSha256Digits = 64;

// Returns whether `header`, followed by the file's contents, hashes to `hex`.
absl::StatusOr<bool> HashesTo(const EVP_MD* algorithm, std::string_view header,
                              const MappedFile& file, std::string_view hex) {
  constexpr size_t kStride = size_t{1} << 24;
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  const auto add = [&](std::string_view bytes) {
    return EVP_DigestUpdate(context.get(), bytes.data(), bytes.size()) == 1;
  };
  bool ok = context != nullptr && EVP_DigestInit_ex(context.get(), algorithm, nullptr) == 1 &&
            add(header);
  for (size_t start = 0; ok && start < file.bytes().size(); start += kStride) {
    ok = add(file.bytes().substr(start, kStride));
    file.DropPages();
  }
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned int length = 0;
  if (!ok || EVP_DigestFinal_ex(context.get(), hash.data(), &length) != 1) {
    return RunError("OpenSSL cannot compute the hash that checks a download");
  }
  const std::string_view bytes(reinterpret_cast<const char*>(hash.data()), length);
  return absl::EqualsIgnoreCase(absl::BytesToHexString(bytes), hex);
}

}  // namespace

absl::StatusOr<bool> MatchesEtag(const fs::path& path, std::string_view etag) {
  const bool is_hash = (etag.size() == kSha1Digits || etag.size() == kSha256Digits) &&
                       std::ranges::all_of(etag, absl::ascii_isxdigit);
  if (!is_hash) return true;
  KEEL_ASSIGN_OR_RETURN(const MappedFile file, MappedFile::Open(path));
  if (etag.size() == kSha256Digits) return HashesTo(EVP_sha256(), "", file, etag);

  const std::string git_header = absl::StrCat("blob ", file.bytes().size()) + '\0';
  KEEL_ASSIGN_OR_RETURN(const bool is_blob_id, HashesTo(EVP_sha1(), git_header, file, etag));
  if (is_blob_id) return true;
  return HashesTo(EVP_sha1(), "", file, etag);
}

}  // namespace keel

#include "ops/access/token_store.hpp"

#include <algorithm>
#include <array>
#include <format>
#include <iterator>
#include <sstream>

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include "core/ids.hpp"
#include "core/text.hpp"
#include "layby/error.hpp"
#include "ledger/messages.hpp"

namespace layby::ops {
namespace {

Principal parse_principal(const std::string& name, const std::string& role) {
  if (name.size() > ledger::max_operator_bytes || core::escape_control_chars(name) != name) {
    throw ConfigError(std::format("a name must be UTF-8 text of at most {} bytes", ledger::max_operator_bytes));
  }
  if (role != "viewer" && role != "operator") throw ConfigError("ROLE must be viewer or operator");
  return {name, role == "viewer" ? Access::view : Access::operate};
}

std::string derive_cookie_from_digest(const std::string& digest) {
  return core::to_hex(core::compute_sha256("layby console " + digest));
}

}  // namespace

void TokenStore::add_token(std::string_view token, Principal principal) {
  validate_token(token);
  if (find_principal(token)) throw ConfigError("duplicate token: each name needs its own");
  tokens_.push_back({core::compute_sha256(token), std::move(principal), token.size()});
}

void TokenStore::parse_token_file(const std::string& text, std::string_view name) {
  std::istringstream in{text};
  const std::size_t initial_count = tokens_.size();
  std::string line;
  for (int line_number = 1; std::getline(in, line); ++line_number) {
    std::istringstream fields{line};
    const std::vector<std::string> words{std::istream_iterator<std::string>{fields}, {}};
    if (words.empty() || words[0].starts_with('#')) continue;
    try {
      if (words.size() != 3) throw ConfigError("expected three fields: NAME ROLE TOKEN");
      add_token(words[2], parse_principal(words[0], words[1]));
    } catch (const ConfigError& error) {
      throw ConfigError(std::format("{}, line {}: {}", name, line_number, error.what()));
    }
  }
  if (tokens_.size() == initial_count)
    throw ConfigError(std::format("{} has no tokens: add lines of NAME ROLE TOKEN", name));
}

std::optional<Principal> TokenStore::find_principal(std::string_view token) const {
  const std::string digest = core::compute_sha256(token);
  std::optional<Principal> principal;
  for (const StoredToken& stored : tokens_) {
    if (CRYPTO_memcmp(stored.digest.data(), digest.data(), digest.size()) == 0) principal = stored.principal;
  }
  return principal;
}

std::string TokenStore::derive_session_cookie(std::string_view token) {
  return derive_cookie_from_digest(core::compute_sha256(token));
}

bool TokenStore::is_valid_session_cookie(std::string_view cookie, std::size_t min_token_bytes) const {
  return std::ranges::any_of(tokens_, [&](const StoredToken& stored) {
    const std::string expected = derive_cookie_from_digest(stored.digest);
    return cookie.size() == expected.size() && CRYPTO_memcmp(cookie.data(), expected.data(), expected.size()) == 0 &&
           stored.token_bytes >= min_token_bytes;
  });
}

void validate_token(std::string_view token) {
  if (token.empty() || token.size() > 512 || !std::ranges::all_of(token, [](char c) { return c > ' ' && c < 0x7f; })) {
    throw ConfigError("a token must be 1 to 512 ASCII characters without spaces: `openssl rand -hex 32` makes one");
  }
}

std::string generate_token() {
  std::array<unsigned char, 32> bytes{};
  if (RAND_bytes(bytes.data(), bytes.size()) != 1) throw Error("the system has no random bytes for a token");
  return core::to_hex({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace layby::ops

#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace layby::ops {

enum class Access {
  view,     ///< Sees entries, but no payloads, and cannot act.
  operate,  ///< May do everything.
};

/// The identity and the role of a caller.
struct Principal {
  /// Empty for a shared token.
  std::string name{};
  Access access = Access::operate;
};

/// A token of at least this length is taken to be too long to guess.
inline constexpr std::size_t min_strong_token_bytes = 24;

/// The tokens that an ops replica accepts. It keeps only their digests.
class TokenStore {
 public:
  /// Throws ConfigError if `token` is not a valid header value, or is a duplicate.
  void add_token(std::string_view token, Principal principal = {});

  /// Adds the lines "NAME ROLE TOKEN" of the file `name`. Throws ConfigError, whose message never holds a token.
  void parse_token_file(const std::string& text, std::string_view name);

  /// Compares digests in constant time.
  [[nodiscard]] std::optional<Principal> find_principal(std::string_view token) const;

  /// The value of the session cookie for `token`. It is a one-way hash, and `find_principal` does not accept it.
  static std::string derive_session_cookie(std::string_view token);
  /// Considers only tokens of at least `min_token_bytes`.
  [[nodiscard]] bool is_valid_session_cookie(std::string_view cookie, std::size_t min_token_bytes = 0) const;

  [[nodiscard]] bool empty() const { return tokens_.empty(); }

 private:
  struct StoredToken {
    std::string digest;
    Principal principal;
    std::size_t token_bytes;
  };
  std::vector<StoredToken> tokens_;
};

/// Throws ConfigError unless the token is 1 to 512 visible ASCII characters.
void validate_token(std::string_view token);

/// 256 random bits.
std::string generate_token();

}  // namespace layby::ops

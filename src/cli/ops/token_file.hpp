#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/descriptor.hpp"
#include "http/url.hpp"

namespace layby::cli {

/// The file in which ops stores its generated token, for commands of the same user and machine.
///
/// Its name contains the listen address, and ops holds a lock on it while it listens. A client therefore sends the
/// token to no other address, and not to another program that binds the port while ops is down.
class TokenFile {
 public:
  /// Writes and locks the file. With `is_temporary`, the destructor removes it. Throws Error.
  TokenFile(const http::Url& url, const std::string& token, bool is_temporary);
  TokenFile(const TokenFile&) = delete;
  TokenFile& operator=(const TokenFile&) = delete;
  ~TokenFile();

  /// Returns the token that an earlier ops stored for `url`.
  static std::optional<std::string> read_saved_token(const http::Url& url);

  /// Returns the token only if a running ops holds the file's lock.
  static std::optional<std::string> read_active_token(const http::Url& url);

  [[nodiscard]] const std::filesystem::path& get_path() const { return path_; }

 private:
  std::filesystem::path path_;
  bool is_temporary_;
  core::Descriptor file_;
};

/// Replaces "localhost" and the wildcard addresses with a loopback address.
http::Url normalize_loopback(http::Url url);

/// Returns LAYBY_TOKEN, unless it is unset or empty. Throws ConfigError.
std::optional<std::string> get_environment_token();

}  // namespace layby::cli

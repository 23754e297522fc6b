#pragma once

#include <memory>
#include <string>

#include "ops/service.hpp"

namespace layby::cli {

class TokenFile;

/// An in-process ops service, for `layby ops`, `layby run --console` and `layby demo`.
///
/// It accepts the tokens in `options`, and LAYBY_TOKEN as an operator token. With neither, it generates a token and
/// stores it in a TokenFile.
class LocalOps {
 public:
  /// Logs the URL and the token file's path. Throws what ops::Service throws.
  LocalOps(Broker broker, ops::ServiceOptions options);
  ~LocalOps();

  /// Returns the console's URL. It contains the token only if ops generated that.
  [[nodiscard]] const std::string& get_console_link() const { return console_link_; }

  /// If ops generated its token, prints the console link to standard output, never to the log. The token is omitted
  /// where the output could disclose it.
  void print_sign_in_link() const;

  /// Returns the arguments that a client command needs for this service: "" or " --ops URL".
  [[nodiscard]] std::string get_ops_option() const;

  /// Rethrows the service's fatal error, if there is one.
  void throw_if_failed() const { service_->throw_if_failed(); }

 private:
  std::unique_ptr<ops::Service> service_;
  std::string url_;
  std::string console_link_;
  bool can_print_token_ = false;
  std::unique_ptr<TokenFile> token_file_;
};

}  // namespace layby::cli

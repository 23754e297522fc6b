#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/json/value.hpp>

#include "cli/options/command.hpp"
#include "http/client.hpp"
#include "layby/error.hpp"
#include "ops/api/responses/codec.hpp"
#include "ops/service.hpp"

namespace layby::cli {

namespace responses = ops::responses;

/// The options of every command that calls ops.
struct OpsOptions {
  std::string url = "http://" + std::string{ops::default_listen};
  /// --wait: the timeout for ops to load, and for an action's outcome.
  Duration timeout = std::chrono::seconds{45};
  std::optional<std::filesystem::path> ca_file;
  bool plain_http = false;
  bool json = false;

  void add_to(Command& command);
};

/// Ops responded with status 404.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

/// A client of the ops API, for one thread. Until `OpsOptions::timeout`, it retries a request if ops is loading,
/// throttling, or unreachable after an earlier success. Requests throw ConfigError for status 400, NotFoundError for
/// 404, and Error for any other failure.
class OpsClient {
 public:
  /// The segments after /v1.
  using Path = std::vector<std::string>;

  explicit OpsClient(const OpsOptions& options);

  template <class Response>
  Response get(Path path, http::Fields query = {}) {
    return parse_response<Response>(send_request({}, {std::move(path), std::move(query)}));
  }
  template <class Response>
  Response post(Path path, http::Fields query, const boost::json::object& body) {
    return parse_response<Response>(send_request(make_json_post(body), {std::move(path), std::move(query)}));
  }
  template <class Response>
  Response post_bytes(Path path, http::Fields query, std::string body) {
    return parse_response<Response>(
        send_request(make_binary_post(std::move(body)), {std::move(path), std::move(query)}));
  }

  /// True if a POST may have reached ops without being rejected.
  [[nodiscard]] bool may_have_acted() const { return may_have_acted_; }

 private:
  template <class Response>
  Response parse_response(boost::json::object body) const try {
    return responses::from_json<Response>(std::move(body));
  } catch (const FormatError& error) {
    throw Error("invalid response from ops at " + url_.get_origin() + ": " + error.what());
  }

  static http::Request make_json_post(const boost::json::object& body);
  static http::Request make_binary_post(std::string body);
  boost::json::object send_request(http::Request request, http::Target target);
  [[noreturn]] void throw_request_error(const http::Result& result, const std::string& message, bool had_token) const;

  Duration timeout_;
  std::optional<std::string> environment_token_;
  http::Url url_;
  http::Client client_;
  bool has_succeeded_ = false;
  bool may_have_acted_ = false;
};

}  // namespace layby::cli

#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "http/client.hpp"
#include "layby/verdict.hpp"

namespace layby::handlers {

/// Turns the results of an HTTP handler's requests into verdicts. Thread-safe.
class HttpVerdictMapper {
 public:
  explicit HttpVerdictMapper(const http::Url& url);

  [[nodiscard]] Verdict to_verdict(const http::Result& result) const;

 private:
  [[nodiscard]] std::string redact(std::string_view text, std::size_t max_bytes) const;
  [[nodiscard]] std::string get_rejection_hint(const http::Response& response) const;

  /// The parts of the URL that a response might repeat, and that operators must not see.
  std::vector<std::string> secrets_;
};

}  // namespace layby::handlers

#pragma once

#include <string>

#include "layby/error.hpp"

namespace layby::ops {

/// Makes the API respond with `status`. A ConfigError gives the status 400.
class HttpError : public Error {
 public:
  HttpError(int status, const std::string& message) : Error(message), status_(status) {}
  [[nodiscard]] int get_status() const { return status_; }

 private:
  int status_;
};

}  // namespace layby::ops

#pragma once

#include <exception>
#include <stdexcept>

namespace layby {

/// The category of an Error. The values are stable.
enum class ErrorCode {
  other = 1,
  config = 2,
  format = 3,
  integrity = 4,
  broker = 5,
  refused = 6,
  fenced = 7,
  unknown_outcome = 8,
  not_acquired = 9,
  /// A temporary file cannot be written.
  temp_file = 10,
};

/// The base class of every exception that layby throws. The message names the cause and, if there is one, the remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  [[nodiscard]] virtual ErrorCode code() const noexcept { return ErrorCode::other; }
};

/// An option, name or argument is invalid. Nothing was changed.
class ConfigError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::config; }
};

/// Data is malformed, or has a newer format version than this release supports.
class FormatError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::format; }
};

/// Continuing could lose records: a topic is missing, was recreated, or is configured to delete data.
class IntegrityError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::integrity; }
};

/// A broker request failed. It is retriable unless a subclass says otherwise.
class BrokerError : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::broker; }
};

/// The broker rejected the request, and a retry fails until an ACL, a size limit or a topic is changed.
class RefusedError : public BrokerError {
 public:
  using BrokerError::BrokerError;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::refused; }
};

/// The writer's epoch has ended, and the write was not stored.
class FencedError : public BrokerError {
 public:
  using BrokerError::BrokerError;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::fenced; }
};

/// The write may or may not be stored. Acquire the role again, then read to determine which.
class UnknownOutcomeError : public BrokerError {
 public:
  using BrokerError::BrokerError;
  [[nodiscard]] ErrorCode code() const noexcept override { return ErrorCode::unknown_outcome; }
};

/// `ErrorCode::other` if `exception` is not an Error.
inline ErrorCode get_error_code(const std::exception& exception) noexcept {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return error != nullptr ? error->code() : ErrorCode::other;
}

/// True for every BrokerError except RefusedError. A write needs a new epoch before it is retried.
constexpr bool is_retriable(ErrorCode code) noexcept {
  return code == ErrorCode::broker || code == ErrorCode::fenced || code == ErrorCode::unknown_outcome;
}

}  // namespace layby

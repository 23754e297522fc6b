#pragma once

#include <string>
#include <utility>
#include <vector>

#include "layby/clock.hpp"
#include "layby/record.hpp"

namespace layby {

/// A handler's result for one record. Create one with the functions below.
struct [[nodiscard]] Verdict {
  enum class Kind { ok, retry, reject, unavailable, unreachable };

  Kind kind = Kind::ok;
  /// The cause of a failure. Viewers, logs and alerts show it, so keep payloads out of it.
  std::string reason{};
  /// If positive, the record's key is not called again for this long.
  Duration wait{};
  std::vector<Record> emitted{};
  /// With `unreachable`: the connection or process ended during this call.
  bool interrupted = false;
  /// Text that can hold payload, such as a response body. Only operators see it, after `reason`.
  std::string detail{};
  /// False if `reason` is only a status, an exit code or a type, so that `detail` is needed to group entries.
  bool named_cause = true;
  /// With `reject`: the likely misconfiguration, which is shown only if the handler rejects every record.
  std::string hint{};
};

/// The record was handled.
inline Verdict ok() { return {}; }

/// The record was handled. `emitted` commits in the same transaction as the checkpoint, and so exactly once.
inline Verdict ok(std::vector<Record> emitted) { return {.emitted = std::move(emitted)}; }

/// A retriable failure: after a few immediate attempts the key parks and is retried on a schedule. With a positive
/// `wait`, the key parks immediately and is retried after that time.
inline Verdict retry(std::string reason, Duration wait = {}) {
  return {.kind = Verdict::Kind::retry, .reason = std::move(reason), .wait = wait};
}

/// A permanent failure: the record's key parks until an operator retries or skips it.
inline Verdict reject(std::string reason) { return {.kind = Verdict::Kind::reject, .reason = std::move(reason)}; }

/// The handler is unavailable. Like `retry`, but it counts as a retry only if other records succeed meanwhile.
inline Verdict unavailable(std::string reason, Duration wait = {}) {
  return {.kind = Verdict::Kind::unavailable, .reason = std::move(reason), .wait = wait};
}

/// The handler did not receive the record, as with a refused connection. The shard pauses, and no key parks.
inline Verdict unreachable(std::string reason) {
  return {.kind = Verdict::Kind::unreachable, .reason = std::move(reason)};
}

/// Like `unreachable`, for a handler process that crashed during this call. Such records are then delivered one at a
/// time, and only one that crashes it repeatedly parks.
inline Verdict interrupted(std::string reason) {
  return {.kind = Verdict::Kind::unreachable, .reason = std::move(reason), .interrupted = true};
}

}  // namespace layby

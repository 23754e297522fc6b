#pragma once

#include <cstdint>
#include <exception>
#include <utility>

#include "core/logger.hpp"
#include "layby/ledger.hpp"

namespace layby::ledger::publisher {

/// Gives the publisher thread access to the ledger, and logs and counts the exceptions that the ledger throws.
class LedgerAccessor {
 public:
  LedgerAccessor(ParkedOps& ledger, LogSink log) : ledger_(ledger), log_(std::move(log)) {}

  /// Calls `function(ParkedOps&)`. It does not throw.
  template <class Function>
  void try_access(Function function) {
    try {
      function(ledger_);
    } catch (const std::exception& error) {
      ++failure_count_;
      log_.warning("cannot read the ledger to publish it; the next scan retries: {}", error.what());
    }
  }

  [[nodiscard]] std::uint64_t failure_count() const { return failure_count_; }

 private:
  ParkedOps& ledger_;
  core::Logger log_;
  std::uint64_t failure_count_ = 0;
};

}  // namespace layby::ledger::publisher

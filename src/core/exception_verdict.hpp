#pragma once

#include <exception>
#include <typeinfo>

#include <boost/core/demangle.hpp>

#include "layby/verdict.hpp"

namespace layby::core {

/// The `retry` for the exception that is being handled. Its type is the cause; its message, which can quote the
/// record, is the detail.
inline Verdict make_exception_verdict() {
  try {
    throw;
  } catch (const std::exception& error) {
    return {.kind = Verdict::Kind::retry,
            .reason = boost::core::demangle(typeid(error).name()),
            .detail = error.what(),
            .named_cause = false};
  } catch (...) {
    return retry("the handler threw something that is not a std::exception");
  }
}

}  // namespace layby::core

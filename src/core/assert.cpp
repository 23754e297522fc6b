#include "core/assert.hpp"

#include <cstdio>
#include <cstdlib>
#include <print>

namespace layby::core {

void report_assertion_failure(const char* condition, const char* file, int line) {
  std::print(stderr, "layby: internal error at {}:{}: expected {}\n", file, line, condition);
  std::abort();
}

}  // namespace layby::core

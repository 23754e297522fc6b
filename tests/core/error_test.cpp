#include "layby/error.hpp"

#include <stdexcept>

#include <gtest/gtest.h>

namespace layby {
namespace {

TEST(Error, ASubclassInheritsTheCodeOfItsBase) {
  struct CustomRefusedError : RefusedError {
    using RefusedError::RefusedError;
  };
  EXPECT_EQ(get_error_code(CustomRefusedError{""}), ErrorCode::refused);
  EXPECT_EQ(get_error_code(std::runtime_error{""}), ErrorCode::other);
}

TEST(Error, OnlyBrokerErrorsOtherThanRefusalsAreRetriable) {
  EXPECT_TRUE(is_retriable(BrokerError{""}.code()));
  EXPECT_TRUE(is_retriable(FencedError{""}.code()));
  EXPECT_TRUE(is_retriable(UnknownOutcomeError{""}.code()));
  EXPECT_FALSE(is_retriable(RefusedError{""}.code()));
  EXPECT_FALSE(is_retriable(ConfigError{""}.code()));
}

}  // namespace
}  // namespace layby

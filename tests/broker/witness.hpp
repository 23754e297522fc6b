#pragma once

#include "support/process.hpp"

namespace layby::test {

inline constexpr const char* kafka_script = LAYBY_SOURCE_DIR "/scripts/kafka";

/// The command that runs tests/kafka/Witness.java.
inline Strings make_witness_command(Strings arguments) {
  arguments.insert(arguments.begin(), {kafka_script, "java", LAYBY_SOURCE_DIR "/tests/kafka/Witness.java"});
  return arguments;
}

}  // namespace layby::test

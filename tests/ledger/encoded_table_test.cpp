#include "ledger/encoded_table.hpp"

#include <random>

#include <gtest/gtest.h>

namespace layby::ledger {
namespace {

TEST(EncodedTable, BehavesAsAnOrderedMap) {
  std::seed_seq seed{1};
  std::mt19937 random{seed};
  EncodedTable table;
  std::map<SequenceNumber, std::string> expected;
  for (int step = 0; step < 3000; ++step) {
    const SequenceNumber number{random() % 70};
    if (random() % 5 < (step / 500 % 2 == 0 ? 4U : 1U)) {
      expected[number] = std::string(random() % 300, static_cast<char>(step));
      table.set(number, expected[number]);
    } else {
      expected.erase(number);
      table.set(number, std::nullopt);
    }
    std::map<SequenceNumber, std::string> actual;
    for (const auto& [key, value] : table) actual[key] = value;
    ASSERT_EQ(actual, expected);
    ASSERT_EQ(table.size(), expected.size());
    ASSERT_EQ(table.contains(number), expected.contains(number));
  }
}

}  // namespace
}  // namespace layby::ledger

#include "subscription/shard/record_store.hpp"

#include <filesystem>
#include <map>

#include <gmock/gmock.h>

#include "core/backoff.hpp"
#include "support/process.hpp"

namespace layby::subscription {
namespace {

TEST(RecordStore, TheSpillFileContainsNoPlaintext) {
  const std::string secret = "card 4111 1111 1111 1111";
  RecordStore store{1024};
  for (std::uint64_t index = 0; index < 8000; ++index) store.put({{}, index}, secret + std::string(1000, ' '));

  std::string file_contents;
  for (const auto& descriptor : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    std::error_code error;
    if (std::filesystem::read_symlink(descriptor, error).string().ends_with("(deleted)"))
      file_contents += test::read_file(descriptor);
  }
  EXPECT_GT(file_contents.size(), 4'000'000U);
  EXPECT_EQ(file_contents.find(secret), std::string::npos);
  EXPECT_THAT(*store.get({{}, 0}), testing::StartsWith(secret));
}

TEST(RecordStore, ReturnsRecordsFromMemoryAndFromTheSpillFile) {
  for (const std::size_t max_record_count : {3, 30, 300}) {
    RecordStore store{1024};
    std::map<ledger::HeldRecordId, std::string> expected;
    core::Random random{max_record_count};
    for (std::uint64_t index = 0; index < 3000; ++index) {
      const ledger::HeldRecordId slot{ledger::SequenceNumber{random() % 7}, index};
      expected[slot] = std::to_string(index) + std::string(random() % (index % 100 == 0 ? 5000 : 50), 'x');
      store.put(slot, expected[slot]);
      if (expected.size() <= max_record_count) continue;
      const auto removed =
          expected.extract(std::next(expected.begin(), static_cast<std::ptrdiff_t>(random() % expected.size())));
      ASSERT_EQ(store.get(removed.key()), removed.mapped());
      store.erase(removed.key());
      ASSERT_EQ(store.get(removed.key()), std::nullopt);
    }
  }
}

}  // namespace
}  // namespace layby::subscription

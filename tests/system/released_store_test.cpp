#include <filesystem>
#include <iterator>

#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

using testing::HasSubstr;
using testing::UnorderedElementsAre;

/// Opens a copy of tests/fixtures/format-1.db, which tests/fixtures/README.md describes. Checks only data that never
/// expires.
class ReleasedStore : public SystemFixture {
 protected:
  ReleasedStore() {
    std::filesystem::copy_file(LAYBY_SOURCE_DIR "/tests/fixtures/format-1.db", file);
    topic = "orders";
    service = "shop";
    context = "ops";
    broker_arguments = {"--data", file};
  }

  std::filesystem::path file = temp_directory().path() / "released.db";
};
LAYBY_ON_EMBEDDED(ReleasedStore);

TEST_P(ReleasedStore, Format1OpensWithoutLoss) {
  start_ops();
  std::vector<std::string> listed;
  for (const auto& line : list_entries())
    listed.push_back(get_string_field(line, "status") + " " + std::to_string(line.at("held").as_int64()));
  EXPECT_THAT(listed, UnorderedElementsAre("unrecoverable 2", "exhausted 2", "unrecoverable 1", "unrecoverable 1"));
  EXPECT_THAT(run_client_command({"parked", "export", get_string_field(list_entries({"--key", "a"}).at(0), "id")}).out,
              HasSubstr(R"("value":"reject","headers":[{"name":"h","value":"1"},{"name":"h","value":null}])"));

  const auto out = temp_directory().path() / "delivered";
  const Process node{
      make_run_command({"--concurrency", "1", "--exec", "echo \"$LAYBY_RECORD_OFFSET:$(wc -c)\" >> " + out.string()})};
  const ProcessResult retried = run_client_command({"parked", "retry", "--service", service, "--yes"});
  EXPECT_EQ(retried.status, 0) << retried.out << retried.err << node.read_stderr();
  ASSERT_TRUE(wait_until([&] { return list_entries().empty(); }));
  std::istringstream delivered{read_file(out)};
  EXPECT_THAT(Strings(std::istream_iterator<std::string>{delivered}, {}),
              UnorderedElementsAre("1:6", "2:600000", "3:5", "4:0", "5:6", "7:12"));

  const JsonLines archive = parse_json_lines(
      run_process(make_layby_command({"consume", "--topic", "layby.shop.default.archive", "--exit"}, broker_arguments))
          .out);
  ASSERT_EQ(archive.size(), 2U);
  EXPECT_EQ(get_string_field(archive[0].at("record"), "key"), "skipped");
  EXPECT_EQ(get_string_field(archive[1].at("record"), "value"), "reject");
}

}  // namespace
}  // namespace layby::test

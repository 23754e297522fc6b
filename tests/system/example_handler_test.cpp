#include "system/system_fixture.hpp"

namespace layby::test {
namespace {

class ExampleHandler : public SystemFixture {};
LAYBY_ON_EMBEDDED(ExampleHandler);

TEST_P(ExampleHandler, DeduplicatesPaymentsAndRejectsInvalidOnes) {
  const std::string port = std::to_string(reserve_port());
  const Process handler{
      {"python3", LAYBY_SOURCE_DIR "/examples/handler.py", temp_directory().path() / "bank.db", port}};
  broker().produce(std::vector<Record>{{topic, "zoë", R"({"cents": 1250})"},
                                       {topic, "bob", R"({"cents": "9,99"})"},
                                       {topic, "zoë", R"({"cents": 50})"}});
  // A second service gets the same records under the same ids, as after a crash.
  for (const char* name : {"first", "second"}) {
    service = name;
    EXPECT_EQ(run_process(make_run_command({"--http", "http://127.0.0.1:" + port, "--until-idle"})).out,
              "handled 2, parked 1, held 1\n")
        << handler.read_stderr();
  }
  EXPECT_EQ(handler.read_stdout(), "zoë: balance 1250\nzoë: balance 1300\nzoë: already paid\nzoë: already paid\n");
}

}  // namespace
}  // namespace layby::test

#include <atomic>
#include <csignal>
#include <memory>

#include <gmock/gmock.h>

#include "http/server.hpp"
#include "secured/cluster.hpp"
#include "support/wait.hpp"

namespace layby::test {
namespace {

namespace fs = std::filesystem;
using secured::operator+;  // NOLINT(misc-unused-using-decls)
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The package, extracted to a path with spaces and run through a symbolic link with a minimal environment.
class Package : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    install_directory = std::make_unique<TempDirectory>();
    const char* script = R"(cd "$0" && cpack --config "$1" -B made && mkdir "my tools" &&
      tar -xzf made/layby-*.tar.gz -C "my tools" --strip-components=1 && ln -s "my tools/bin/layby" link)";
    const ProcessResult packaging = run_process({"sh", "-c", script, install_directory->path(), LAYBY_CPACK_CONFIG});
    ASSERT_EQ(packaging.status, 0) << packaging.out << packaging.err;
  }
  static void TearDownTestSuite() { install_directory.reset(); }

  static fs::path get_package_root() { return install_directory->path() / "my tools"; }

  static Strings make_package_command(const Strings& arguments, const Strings& variables = {},
                                      const Strings& extra_arguments = {}) {
    Strings command{"env", "-i"};
    for (const Strings& part : {variables, {install_directory->path() / "link"}, arguments, extra_arguments}) {
      command.insert(command.end(), part.begin(), part.end());
    }
    return command;
  }

  static Strings make_system_ca_environment(const char* ca_file) {
    return {"LD_PRELOAD=" LAYBY_OTHER_MACHINE, "MISSING_DIRECTORY=" LAYBY_TOOLCHAIN,
            "SYSTEM_CA_FILE=" + secured::get_file_path(ca_file)};
  }

  /// The server's certificate is signed by the broker's CA.
  http::Server start_https() {
    return {{.tls = http::TlsFiles{secured::get_file_path("broker.pem"), secured::get_file_path("broker.key")}},
            [this](const http::Request&) {
              ++request_count;
              return http::Response{};
            }};
  }

  [[nodiscard]] Strings make_single_record_run(const Strings& handler, const Strings& variables = {}) const {
    const std::string data = scratch.path() / make_unique_name("data");
    EXPECT_EQ(run_process(make_package_command({"produce", "--data", data, "--topic", "t"}), {.input = "v\n"}).status,
              0);
    return make_package_command(
        {"run", "--data", data, "--service", "s", "--topic", "t", "--start", "earliest", "--until-idle"}, variables,
        handler);
  }

  static inline std::unique_ptr<TempDirectory> install_directory;
  TempDirectory scratch;
  std::atomic<int> request_count = 0;
};

TEST_F(Package, RunsTheDemo) {
  const Process demo{make_package_command({"demo", "--listen", "127.0.0.1:0"})};
  ASSERT_TRUE(wait_until([&] { return demo.read_stdout().contains("billing handled") || !demo.is_running(); }));
  demo.send_signal(SIGINT);
  const ProcessResult finished = demo.wait();
  EXPECT_EQ(finished.status, 0) << finished.err;
}

TEST_F(Package, LoadsItsOwnLibrariesAndPlugins) {
  const ProcessResult traced = run_process(make_package_command(
      {"role", "list"}, {"LD_DEBUG=libs"}, secured::to_flags(secured::make_sasl_settings("PLAIN"))));
  EXPECT_EQ(traced.status, 0);
  EXPECT_THAT(traced.err, AllOf(HasSubstr("lib/layby/libstdc++.so"), HasSubstr("lib/layby/sasl2/libgssapiv2.so"),
                                Not(HasSubstr(LAYBY_TOOLCHAIN))));
}

TEST_F(Package, NoLibraryRefersToTheBuildPrefix) {
  ASSERT_TRUE(exists(get_package_root() / "lib/layby/libkrb5.so.3"));
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{get_package_root() / "lib/layby"}) {
    if (entry.is_regular_file()) {
      EXPECT_EQ(read_file(entry.path()).find(LAYBY_TOOLCHAIN), std::string::npos) << entry.path();
    }
  }
}

TEST_F(Package, CommandsGetOnlyTheUsersVariables) {
  const ProcessResult exec = run_process(make_single_record_run({"--exec", "env"}, {"SSL_CERT_DIR=/mine"}));
  const ProcessResult elect = run_process(make_package_command(
      {"elect", "r", "--data", scratch.path() / "roles.db", "--", "/usr/bin/env"}, {"SSL_CERT_DIR=/mine"}));
  for (const ProcessResult& result : {exec, elect}) {
    EXPECT_THAT(result.out, HasSubstr("SSL_CERT_DIR=/mine")) << result.err;
    for (const char* name : {"LD_", "SSL_CERT_FILE", "OPENSSL_", "SASL_", "KRB5_", "GSS_"}) {
      EXPECT_THAT(result.out, Not(HasSubstr(name)));
    }
  }
}

TEST_F(Package, VerifiesHandlerWithSystemCa) {
  const http::Server handler = start_https();
  const Process untrusting_node{
      make_single_record_run({"--http", handler.get_url()}, make_system_ca_environment("stranger.pem"))};
  EXPECT_TRUE(wait_until([&] { return untrusting_node.read_stderr().contains("certificate"); }));
  const ProcessResult trusting_run =
      run_process(make_single_record_run({"--http", handler.get_url()}, make_system_ca_environment("ca.pem")));
  EXPECT_EQ(trusting_run.out, "handled 1, parked 0, held 0\n") << trusting_run.err;
  EXPECT_EQ(request_count, 1);
}

TEST_F(Package, VerifiesKafkaWithSystemCa) {
  KafkaSettings login = secured::make_sasl_settings("SCRAM-SHA-512");
  std::erase_if(login, [](const auto& setting) { return setting.first == "ssl.ca.location"; });
  const auto run_on_kafka = [&](const Strings& command) {
    return run_process(make_package_command(command, make_system_ca_environment("ca.pem"), secured::to_flags(login)),
                       {.input = "v\n"});
  };
  ASSERT_EQ(run_on_kafka({"produce", "--topic", "t", "--partitions", "1"}).status, 0);
  const ProcessResult result =
      run_on_kafka({"run", "--service", "s", "--topic", "t", "--start", "earliest", "--until-idle", "--exec", "cat"});
  EXPECT_EQ(result.out, "vhandled 1, parked 0, held 0\n") << result.err;
}

TEST_F(Package, VerifiesOAuthEndpointWithSystemCa) {
  const http::Server endpoint = start_https();
  const KafkaSettings login = secured::make_sasl_settings("OAUTHBEARER") +
                              KafkaSettings{{"sasl.oauthbearer.method", "oidc"},
                                            {"sasl.oauthbearer.client.id", "id"},
                                            {"sasl.oauthbearer.client.secret", "secret"},
                                            {"sasl.oauthbearer.token.endpoint.url", endpoint.get_url()}};
  const Process client{
      make_package_command({"role", "list"}, make_system_ca_environment("ca.pem"), secured::to_flags(login))};
  ASSERT_TRUE(wait_until([&] { return request_count > 0 || !client.is_running(); }));
  EXPECT_GT(request_count, 0) << client.read_stderr();
}

TEST_F(Package, HasLicencesUnitsAndCompletion) {
  const fs::path licences = get_package_root() / "share/doc/layby/licences";
  EXPECT_THAT(read_file(licences / "librdkafka/LICENSE"), HasSubstr("Redistribution"));
  EXPECT_THAT(read_file(licences / "README"), AllOf(HasSubstr("libstdcxx"), HasSubstr("krb5"), HasSubstr("cli11")));
  for (const char* file : {"lib/systemd/system/layby-run@.service", "lib/systemd/system/layby-ops.service",
                           "share/bash-completion/completions/layby", "share/zsh/site-functions/_layby",
                           "share/fish/vendor_completions.d/layby.fish"}) {
    EXPECT_TRUE(exists(get_package_root() / file)) << file;
  }
}

}  // namespace
}  // namespace layby::test

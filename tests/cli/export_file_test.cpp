#include "cli/io/export_file.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <fcntl.h>
#include <gmock/gmock.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/temp_directory.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::StartsWith;
using testing::UnorderedElementsAre;

/// Makes O_TMPFILE fail with EOPNOTSUPP in the calling process, as it does on NFS.
void disable_tmpfile() {
  auto instructions = std::to_array<sock_filter>({
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[2])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_TMPFILE & ~O_DIRECTORY, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EOPNOTSUPP),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  });
  const sock_fprog program{.len = instructions.size(), .filter = instructions.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) != 0) {
    std::abort();
  }
}

class ExportFileDeathTest : public testing::Test {
 protected:
  /// Writes a record to held.jsonl, raises `signal`, and then completes the export and exits with status 0.
  [[noreturn]] void export_and_raise(int signal) const {
    ExportFile file{directory.path() / "held.jsonl"};
    file.append_line(R"({"value": ")" + std::string(100'000, 'x') + R"("})");
    std::raise(signal);
    file.commit();
    std::_Exit(0);
  }

  [[noreturn]] void export_without_tmpfile_and_raise(int signal, sighandler_t disposition = SIG_DFL) const {
    disable_tmpfile();
    umask(0);
    std::signal(signal, disposition);
    export_and_raise(signal);
  }

  void export_to(const std::string& name) const {
    ExportFile file{directory.path() / name};
    file.append_line(R"({"value": "x"})");
    file.commit();
  }

  [[nodiscard]] std::vector<std::string> list_files() const {
    std::vector<std::string> names;
    for (const auto& entry : fs::directory_iterator{directory.path()}) names.push_back(entry.path().filename());
    return names;
  }

  test::TempDirectory directory;
};

TEST_F(ExportFileDeathTest, SigkillLeavesNoFile) {
  EXPECT_EXIT(export_and_raise(SIGKILL), testing::KilledBySignal(SIGKILL), "");
  EXPECT_THAT(list_files(), IsEmpty());
}

TEST_F(ExportFileDeathTest, TerminationSignalRemovesPartialFile) {
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    EXPECT_EXIT(export_without_tmpfile_and_raise(signal), testing::KilledBySignal(signal), "");
    EXPECT_THAT(list_files(), IsEmpty()) << "signal=" << signal;
  }
}

TEST_F(ExportFileDeathTest, IgnoredSignalDoesNotAbortExport) {
  EXPECT_EXIT(export_without_tmpfile_and_raise(SIGHUP, SIG_IGN), testing::ExitedWithCode(0), "");
  EXPECT_THAT(list_files(), ElementsAre("held.jsonl"));
}

TEST_F(ExportFileDeathTest, NextExportRemovesOrphanedPartialFile) {
  EXPECT_EXIT(export_without_tmpfile_and_raise(SIGKILL), testing::KilledBySignal(SIGKILL), "");
  ASSERT_THAT(list_files(), ElementsAre(StartsWith("held.jsonl.partial-")));
  EXPECT_EQ(fs::status(directory.path() / list_files().front()).permissions(),
            fs::perms::owner_read | fs::perms::owner_write);

  const fs::path unrelated_file = directory.write("held.jsonl.partial-backup", "not written by layby");
  export_to("other.jsonl");
  EXPECT_THAT(list_files(), UnorderedElementsAre("other.jsonl", unrelated_file.filename().string()));
}

TEST_F(ExportFileDeathTest, NextExportKeepsPartialFileOfRunningExport) {
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) export_without_tmpfile_and_raise(SIGSTOP);
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, WUNTRACED), child);
  ASSERT_TRUE(WIFSTOPPED(status));

  EXPECT_NO_THROW(export_to("other.jsonl"));
  EXPECT_THAT(list_files(), UnorderedElementsAre("other.jsonl", StartsWith("held.jsonl.partial-")));

  kill(child, SIGCONT);
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_THAT(list_files(), UnorderedElementsAre("other.jsonl", "held.jsonl"));
}

}  // namespace
}  // namespace layby::cli

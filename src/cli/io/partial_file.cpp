#include "cli/io/partial_file.hpp"

#include <cerrno>
#include <cstdio>
#include <format>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <boost/scope/scope_fail.hpp>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/runtime/signals.hpp"
#include "core/ids.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view partial_marker = ".partial-layby-";
constexpr std::size_t random_suffix_length = 8;
constexpr mode_t private_mode = S_IRUSR | S_IWUSR;

[[noreturn]] void throw_errno() { throw std::system_error{errno, std::generic_category()}; }

bool is_partial_file(const fs::path& path) {
  const std::string extension = path.extension();
  struct stat status{};
  return extension.starts_with(partial_marker) && extension.size() == partial_marker.size() + random_suffix_length &&
         lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && status.st_uid == geteuid();
}

/// Unlinks this user's partial files in `directory` that no process has locked. Errors are ignored.
void remove_orphans(const fs::path& directory) {
  std::error_code error;
  for (fs::directory_iterator entry{directory, error}, end; !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (!is_partial_file(path)) continue;
    // NFS grants an exclusive lock only on a descriptor that is open for writing.
    const core::Descriptor file{open(path.c_str(), O_WRONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC)};
    if (file.get() >= 0 && flock(file.get(), LOCK_EX | LOCK_NB) == 0) unlink(path.c_str());
  }
}

}  // namespace

PartialFile::PartialFile(fs::path destination) : destination_(std::move(destination)) {
  const fs::path directory = destination_.parent_path();
  remove_orphans(directory);
  const int descriptor = open(directory.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, private_mode);
  if (descriptor >= 0) {
    descriptor_ = core::Descriptor{descriptor};
    return;
  }
  if (errno != EOPNOTSUPP) throw_errno();
  const boost::scope::scope_fail cancel_on_error{[] { cancel_unlink_on_signal(); }};
  while (!create_named_file()) continue;
}

PartialFile::~PartialFile() {
  if (temporary_path_.empty()) return;
  unlink(temporary_path_.c_str());
  cancel_unlink_on_signal();
}

bool PartialFile::create_named_file() {
  temporary_path_ = std::format("{}{}{}", destination_.string(), partial_marker,
                                core::generate_uuid().substr(0, random_suffix_length));
  unlink_on_signal(temporary_path_);
  const int descriptor = open(temporary_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, private_mode);
  if (descriptor < 0) throw_errno();
  descriptor_ = core::Descriptor{descriptor};
  // On a file system without locks this fails, and so does the flock() of remove_orphans(), which then keeps the file.
  flock(descriptor, LOCK_EX);
  return fs::exists(temporary_path_);
}

fs::path PartialFile::get_descriptor_path() const { return std::format("/proc/self/fd/{}", descriptor_.get()); }

void PartialFile::link_to_destination() const {
  // Some file systems without O_TMPFILE have no hard links either.
  const int result = temporary_path_.empty() ? linkat(AT_FDCWD, get_descriptor_path().c_str(), AT_FDCWD,
                                                      destination_.c_str(), AT_SYMLINK_FOLLOW)
                                             : std::rename(temporary_path_.c_str(), destination_.c_str());
  if (result != 0) throw_errno();
}

}  // namespace layby::cli

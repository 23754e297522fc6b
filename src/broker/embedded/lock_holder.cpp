#include "broker/embedded/lock_holder.hpp"

#include <cstdint>
#include <fstream>
#include <sstream>
#include <string>

#include <sys/stat.h>

namespace layby::broker::embedded {

// F_GETLK would need a descriptor of the file, and closing that releases this process's own SQLite locks.
std::optional<pid_t> find_write_lock_holder(const std::filesystem::path& database_file) {
  // WAL_WRITE_LOCK, in SQLite's WAL-index format.
  constexpr std::uint64_t write_lock_offset = 120;
  struct stat status{};
  if (stat((database_file.string() + "-shm").c_str(), &status) != 0) return std::nullopt;
  // Not the device: on btrfs and overlayfs, stat reports another one than /proc/locks.
  const std::string inode_suffix = ":" + std::to_string(status.st_ino);

  std::ifstream locks{"/proc/locks"};
  // Such as "1: POSIX ADVISORY WRITE 4711 fe:00:9994923 120 120".
  for (std::string line; std::getline(locks, line);) {
    std::string ignored;
    std::string mode;
    pid_t pid = 0;
    std::string file;
    std::uint64_t start = 0;
    std::istringstream{line} >> ignored >> ignored >> ignored >> mode >> pid >> file >> start;
    if (mode == "WRITE" && pid > 0 && file.ends_with(inode_suffix) && start == write_lock_offset) return pid;
  }
  return std::nullopt;
}

}  // namespace layby::broker::embedded

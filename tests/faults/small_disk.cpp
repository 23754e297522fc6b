#include "faults/small_disk.hpp"

#include <fstream>
#include <string>
#include <system_error>

#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

namespace layby::faults {

SmallDisk::SmallDisk() {
  const std::string user = std::to_string(getuid());
  const std::string group = std::to_string(getgid());
  if (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0) {
    throw std::system_error(errno, std::generic_category(), "a full disk needs user namespaces");
  }
  std::ofstream{"/proc/self/setgroups"} << "deny";
  std::ofstream{"/proc/self/uid_map"} << user + " " + user + " 1";
  std::ofstream{"/proc/self/gid_map"} << group + " " + group + " 1";
  if (mount("tmpfs", path().c_str(), "tmpfs", 0, "size=256m") != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot mount a small disk");
  }
}

SmallDisk::~SmallDisk() { umount2(path().c_str(), MNT_DETACH); }

void SmallDisk::fill() const {
  std::ofstream filler{path() / "ballast"};
  const std::string block(64 * 1024, 'x');
  while (filler << block) {
  }
}

void SmallDisk::free() const { std::filesystem::remove(path() / "ballast"); }

}  // namespace layby::faults

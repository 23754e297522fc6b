#pragma once

#include <filesystem>

#include "core/descriptor.hpp"

namespace layby::cli {

/// A file with mode 0600 that gets its destination path only when it is complete.
///
/// It is an O_TMPFILE file, which disappears with the process. On a file system without O_TMPFILE it is named
/// DESTINATION.partial-layby-RANDOM. The destructor and termination signals then unlink it, and after SIGKILL the next
/// PartialFile in the directory does. An exclusive flock() distinguishes a file in use from such an orphan.
///
/// A process can have one instance at a time, used by one thread. Every method throws std::system_error.
class PartialFile {
 public:
  /// `destination` must be absolute.
  explicit PartialFile(std::filesystem::path destination);
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;
  ~PartialFile();

  [[nodiscard]] int get_descriptor() const { return descriptor_.get(); }
  /// A path under /proc that opens the file while this object exists.
  [[nodiscard]] std::filesystem::path get_descriptor_path() const;

  /// Gives the file its destination path, which must not exist.
  void link_to_destination() const;

 private:
  /// Returns false if another process unlinked the file as an orphan before it was locked.
  bool create_named_file();

  std::filesystem::path destination_;
  /// Empty for an O_TMPFILE file.
  std::filesystem::path temporary_path_;
  core::Descriptor descriptor_;
};

}  // namespace layby::cli

#include "cli/io/export_file.hpp"

#include <cerrno>
#include <format>
#include <limits>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "cli/io/record_line.hpp"
#include "cli/io/text_file.hpp"
#include "core/descriptor.hpp"
#include "core/ids.hpp"
#include "layby/error.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void throw_export_error(const fs::path& path, std::error_code error = {errno, std::generic_category()}) {
  throw Error(
      std::format("cannot write the export {}: {}; no held record was discarded", path.string(), error.message()));
}

void update_digest(std::string& digest, std::string_view line) {
  digest = core::compute_sha256(digest + core::compute_sha256(line));
}

bool has_digest(const fs::path& path, const std::string& expected_digest) try {
  std::string digest;
  LineReader reader{path, std::numeric_limits<int>::max()};
  while (const auto line = reader.read_line()) {
    parse_json_line(*line);
    update_digest(digest, *line);
  }
  return digest == expected_digest;
} catch (const FormatError&) {
  return false;
}

PartialFile create_partial_file(const fs::path& path) try {
  return PartialFile{path};
} catch (const std::system_error& error) {
  throw_export_error(path, error.code());
}

}  // namespace

ExportFile::ExportFile(const fs::path& path) : path_(fs::absolute(path)), file_(create_partial_file(path_)) {}

void ExportFile::append_line(std::string_view line) {
  constexpr std::size_t max_buffer_bytes = 64 * 1024;
  buffer_.append(line).push_back('\n');
  update_digest(digest_, line);
  if (buffer_.size() >= max_buffer_bytes) flush_buffer();
}

void ExportFile::flush_buffer() {
  for (std::string_view remaining = buffer_; !remaining.empty();) {
    const ssize_t byte_count = write(file_.get_descriptor(), remaining.data(), remaining.size());
    if (byte_count < 0) throw_export_error(path_);
    remaining.remove_prefix(static_cast<std::size_t>(byte_count));
  }
  buffer_.clear();
}

void ExportFile::commit() try {
  flush_buffer();
  if (fsync(file_.get_descriptor()) != 0) throw_export_error(path_);
  // Makes the verification read the disk instead of the page cache.
  posix_fadvise(file_.get_descriptor(), 0, 0, POSIX_FADV_DONTNEED);
  if (!has_digest(file_.get_descriptor_path(), digest_)) {
    throw Error(std::format("the export to {} does not read back as it was written: check the disk", path_.string()));
  }
  if (!fs::exists(fs::symlink_status(path_))) {
    file_.link_to_destination();
  } else if (!fs::is_regular_file(path_) || !has_digest(path_, digest_)) {
    throw Error(
        std::format("{} exists, and does not have the records that are held now: name another file. Keep this one if "
                    "an earlier run retired some shards with it",
                    path_.string()));
  }
  // The file is synced again because its link count changed, or because an earlier run wrote it.
  for (const fs::path& path : {path_, path_.parent_path()}) {
    const core::Descriptor descriptor{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
    if (descriptor.get() < 0 || fsync(descriptor.get()) != 0) throw_export_error(path_);
  }
} catch (const std::system_error& error) {
  throw_export_error(path_, error.code());
}

}  // namespace layby::cli

#include "cli/io/text_file.hpp"

#include <cerrno>
#include <format>
#include <system_error>

#include <fcntl.h>

#include "layby/error.hpp"

namespace layby::cli {
namespace {

[[noreturn]] void throw_read_error(const std::string& name) {
  throw ConfigError(std::format("cannot read {}: {}", name, std::generic_category().message(errno)));
}

std::string get_display_name(const std::filesystem::path& file) {
  return file == "-" ? "standard input" : file.string();
}

core::Descriptor open_file(const std::filesystem::path& file) {
  core::Descriptor descriptor{file == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(file.c_str(), O_RDONLY | O_CLOEXEC)};
  if (descriptor.get() < 0) throw_read_error(get_display_name(file));
  if (file != "-" && std::filesystem::is_directory(file))
    throw ConfigError(file.string() + " is a directory; name a file");
  return descriptor;
}

/// Returns false at the end of the file.
bool append_block(const core::Descriptor& file, const std::string& name, std::string& bytes) {
  constexpr std::size_t block_bytes = 256 * 1024;
  const std::size_t old_size = bytes.size();
  bytes.resize(old_size + block_bytes);
  const ssize_t byte_count = read(file.get(), bytes.data() + old_size, block_bytes);
  if (byte_count < 0) throw_read_error(name);
  bytes.resize(old_size + static_cast<std::size_t>(byte_count));
  return byte_count > 0;
}

}  // namespace

std::string read_file(const std::filesystem::path& file, std::size_t max_bytes) {
  const core::Descriptor descriptor = open_file(file);
  std::string bytes;
  while (append_block(descriptor, get_display_name(file), bytes)) {
    if (bytes.size() > max_bytes)
      throw ConfigError(std::format("{} is over the limit of {} bytes", get_display_name(file), max_bytes));
  }
  return bytes;
}

LineReader::LineReader(const std::filesystem::path& file, std::size_t max_line_bytes)
    : name_(get_display_name(file)), file_(open_file(file)), max_line_bytes_(max_line_bytes) {}

std::string LineReader::get_location() const { return std::format("{}, line {}", name_, line_number_); }

bool LineReader::fill_buffer() {
  buffer_.erase(0, std::exchange(consumed_bytes_, 0));
  const bool has_more = append_block(file_, name_, buffer_);
  // A terminal would block again after reporting end of file.
  if (!has_more) file_ = core::Descriptor{};
  return has_more;
}

std::optional<std::string_view> LineReader::read_line() {
  ++line_number_;
  std::size_t end = buffer_.find('\n', consumed_bytes_);
  while (end == std::string::npos && file_.get() >= 0 && buffer_.size() - consumed_bytes_ <= max_line_bytes_) {
    const std::size_t searched_bytes = buffer_.size() - consumed_bytes_;
    if (fill_buffer()) end = buffer_.find('\n', searched_bytes);
  }
  if (consumed_bytes_ == buffer_.size()) return std::nullopt;

  std::string_view line = std::string_view{buffer_}.substr(consumed_bytes_, end - consumed_bytes_);
  consumed_bytes_ = end == std::string::npos ? buffer_.size() : end + 1;
  if (line.size() > max_line_bytes_)
    throw FormatError(std::format("the line is longer than {} bytes", max_line_bytes_));
  if (line_number_ == 1) {
    if (line.starts_with("\xff\xfe") || line.starts_with("\xfe\xff"))
      throw FormatError("this is UTF-16; save it as UTF-8");
    if (line.starts_with("\xef\xbb\xbf")) line.remove_prefix(3);
  }
  if (line.ends_with('\r')) line.remove_suffix(1);
  // A file with CR line terminators would otherwise be read as one line.
  if (line.contains('\r')) throw FormatError("a line ends in CR alone; save it with LF");
  return line;
}

std::string read_settings_file(const std::filesystem::path& file) {
  constexpr std::size_t max_bytes = 1024 * 1024;
  LineReader lines{file, max_bytes};
  std::string text;
  try {
    while (const auto line = lines.read_line()) {
      text.append(*line) += '\n';
      if (text.size() > max_bytes) throw FormatError("a file of settings is at most 1 MiB");
    }
  } catch (const FormatError& error) {
    throw ConfigError(std::format("{}: {}", lines.get_location(), error.what()));
  }
  return text;
}

}  // namespace layby::cli

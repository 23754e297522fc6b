#include "cli/ops/token_file.hpp"

#include <array>
#include <cerrno>
#include <cstdlib>
#include <format>
#include <system_error>

#include <fcntl.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "layby/error.hpp"
#include "ops/access/token_store.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;
using File = core::Descriptor;

std::string get_environment_variable(const char* name) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): layby sets variables only as it starts
  return value == nullptr ? "" : value;
}

fs::path get_home_directory() {
  if (const fs::path home = get_environment_variable("HOME"); home.is_absolute()) return home;
  const passwd* user = getpwuid(geteuid());  // NOLINT(concurrency-mt-unsafe): only the main thread calls this
  return user == nullptr ? "" : user->pw_dir;
}

/// Returns an empty path if the user has no home directory.
fs::path get_token_path(const http::Url& url) {
  const std::string name =
      std::format("layby/ops-{}-{}.token", http::percent_encode(normalize_loopback(url).host), url.port);
  if (const fs::path state = get_environment_variable("XDG_STATE_HOME"); state.is_absolute()) return state / name;
  const fs::path home = get_home_directory();
  return home.is_absolute() ? home / ".local/state" / name : fs::path{};
}

/// Returns an invalid descriptor unless this user owns the file and no other can access it.
File open_if_private(const fs::path& path) {
  File file{open(path.c_str(), O_RDONLY | O_CLOEXEC)};
  struct stat file_status{};
  const bool is_private = file.get() >= 0 && fstat(file.get(), &file_status) == 0 && file_status.st_uid == geteuid() &&
                          (file_status.st_mode & 077) == 0;
  return is_private ? std::move(file) : File{};
}

std::optional<std::string> read_token(const File& file) {
  std::array<char, 512> bytes{};
  const ssize_t size = read(file.get(), bytes.data(), bytes.size());
  if (size < 2 || bytes[size - 1] != '\n') return std::nullopt;
  return std::string(bytes.data(), size - 1);
}

}  // namespace

TokenFile::TokenFile(const http::Url& url, const std::string& token, bool is_temporary)
    : path_(get_token_path(url)), is_temporary_(is_temporary) {
  if (path_.empty())
    throw ConfigError("ops has no directory for its token file: set LAYBY_TOKEN or HOME, or give --tokens");
  std::error_code ignored;  // Opening the file reports what went wrong.
  fs::create_directories(path_.parent_path(), ignored);
  fs::remove(path_, ignored);
  const std::string line = token + "\n";
  file_ = File{open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)};
  if (file_.get() < 0 || write(file_.get(), line.data(), line.size()) != std::ssize(line) ||
      flock(file_.get(), LOCK_EX) != 0) {
    throw Error(std::format("cannot write ops's token to {} ({}): set LAYBY_TOKEN, or give --tokens", path_.string(),
                            std::generic_category().message(errno)));
  }
}

TokenFile::~TokenFile() {
  std::error_code ignored;
  if (is_temporary_) fs::remove(path_, ignored);
}

std::optional<std::string> TokenFile::read_saved_token(const http::Url& url) {
  return read_token(open_if_private(get_token_path(url)));
}

std::optional<std::string> TokenFile::read_active_token(const http::Url& url) {
  const File file = open_if_private(get_token_path(url));
  const bool locked = flock(file.get(), LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return locked ? read_token(file) : std::nullopt;
}

http::Url normalize_loopback(http::Url url) {
  if (url.host == "localhost" || url.host == "0.0.0.0") url.host = "127.0.0.1";
  if (url.host == "::") url.host = "::1";
  return url;
}

std::optional<std::string> get_environment_token() {
  std::string token = get_environment_variable("LAYBY_TOKEN");
  if (token.empty()) return std::nullopt;
  try {
    ops::validate_token(token);
  } catch (const ConfigError& error) {
    throw ConfigError(std::format("LAYBY_TOKEN: {}", error.what()));
  }
  return token;
}

}  // namespace layby::cli

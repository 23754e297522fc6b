#include "core/sqlite_scrub.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include <boost/endian/conversion.hpp>
#include <boost/scope/scope_exit.hpp>
#include <sqlite3.h>

// The page and lock layouts are those of https://sqlite.org/fileformat.html and https://sqlite.org/walformat.html.
namespace layby::core::sqlite {
namespace {

using Page = std::span<const unsigned char>;

/// The range between a b-tree page's cell pointer array and its cell content, if that has a non-zero byte. Otherwise,
/// and for any other kind of page, an empty range.
Page find_stale_bytes(sqlite3_file* file, Page page) {
  constexpr std::size_t min_page_size = 512;
  if (page.size() < min_page_size) return {};
  const bool is_leaf = page[0] == 10 || page[0] == 13;
  const bool is_interior = page[0] == 2 || page[0] == 5;
  if (!is_leaf && !is_interior) return {};

  const std::size_t start = (is_leaf ? 8 : 12) + 2 * std::size_t{boost::endian::load_big_u16(&page[3])};
  const std::size_t end = boost::endian::load_big_u16(&page[5]);
  if (start >= end || end > page.size()) return {};
  const Page unallocated = page.subspan(start, end - start);
  if (std::ranges::all_of(unallocated, [](unsigned char byte) { return byte == 0; })) return {};

  // Overflow and freelist pages start with a page number, which in a very large file can resemble a page type. The
  // factor allows for pages that are so far only in the write-ahead log or the cache.
  sqlite3_int64 file_size = 0;
  if (file->pMethods->xFileSize(file, &file_size) != SQLITE_OK) return {};
  const std::int64_t max_page_number = 2 * file_size / std::ssize(page);
  return boost::endian::load_big_u32(page.data()) > max_page_number ? unallocated : Page{};
}

/// A file's own methods with `xWrite` replaced. It is stored after the underlying VFS's file object.
struct ScrubbingMethods {
  sqlite3_io_methods methods;
  const sqlite3_io_methods* underlying;
};

int write_scrubbed_page(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) noexcept {
  const auto write = reinterpret_cast<const ScrubbingMethods*>(file->pMethods)->underlying->xWrite;
  const Page page{static_cast<const unsigned char*>(data), static_cast<std::size_t>(size)};
  const Page stale = find_stale_bytes(file, page);
  if (stale.empty()) return write(file, data, size, offset);

  const std::unique_ptr<unsigned char, decltype(&sqlite3_free)> copy{static_cast<unsigned char*>(sqlite3_malloc(size)),
                                                                     sqlite3_free};
  if (!copy) return SQLITE_IOERR_NOMEM;
  std::ranges::copy(page, copy.get());
  std::fill_n(copy.get() + (stale.data() - page.data()), stale.size(), 0);
  return write(file, copy.get(), size, offset);
}

sqlite3_vfs& get_underlying_vfs() {
  static sqlite3_vfs* const vfs = sqlite3_vfs_find(nullptr);
  return *vfs;
}

int get_methods_offset() {
  constexpr int alignment = alignof(ScrubbingMethods);
  return (get_underlying_vfs().szOsFile + alignment - 1) / alignment * alignment;
}

int open_scrubbing_file(sqlite3_vfs* /*vfs*/, sqlite3_filename name, sqlite3_file* file, int flags,
                        int* result_flags) noexcept {
  const int code = get_underlying_vfs().xOpen(&get_underlying_vfs(), name, file, flags, result_flags);
  if (code != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_TEMP_DB)) == 0) return code;
  auto* storage = reinterpret_cast<ScrubbingMethods*>(reinterpret_cast<char*>(file) + get_methods_offset());
  ScrubbingMethods* scrubbing = std::construct_at(storage, *file->pMethods, file->pMethods);
  scrubbing->methods.xWrite = write_scrubbed_page;
  file->pMethods = &scrubbing->methods;
  return SQLITE_OK;
}

void check_io(int code) {
  if (code != SQLITE_OK) throw SqliteError(code & 0xff, sqlite3_errstr(code));
}

}  // namespace

const char* get_scrubbing_vfs() {
  static const char* const name = [] {
    static sqlite3_vfs vfs = get_underlying_vfs();
    vfs.zName = "layby-scrubbing";
    vfs.szOsFile = get_methods_offset() + static_cast<int>(sizeof(ScrubbingMethods));
    vfs.xOpen = open_scrubbing_file;
    check_io(sqlite3_vfs_register(&vfs, 0));
    return vfs.zName;
  }();
  return name;
}

ScrubResult scrub_pages(Database& database, std::int64_t first_page_index, int page_count) {
  constexpr int checkpoint_lock = 1;
  const auto page_size = [&] {
    // Reading the schema also maps the shared memory that has the locks.
    Rows row = database.query("SELECT page_size, (SELECT count(*) FROM sqlite_schema) FROM pragma_page_size");
    row.step();
    return static_cast<int>(row.get_integer(0));
  }();
  sqlite3_file* file = nullptr;
  check_io(sqlite3_file_control(database.get_handle(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
  const sqlite3_io_methods& methods = *file->pMethods;

  // In WAL mode only a checkpoint writes to the database file.
  const int lock_code = methods.xShmLock(file, checkpoint_lock, 1, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE);
  if (lock_code == SQLITE_BUSY) return ScrubResult::busy;
  check_io(lock_code);
  const boost::scope::scope_exit unlock{
      [&] { methods.xShmLock(file, checkpoint_lock, 1, SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE); }};

  std::vector<unsigned char> page(page_size);
  for (std::int64_t index = first_page_index; index < first_page_index + page_count; ++index) {
    const int read_code = methods.xRead(file, page.data(), page_size, index * page_size);
    if (read_code == SQLITE_IOERR_SHORT_READ) return ScrubResult::end_of_file;
    check_io(read_code);
    if (find_stale_bytes(file, page).empty()) continue;
    check_io(methods.xWrite(file, page.data(), page_size, index * page_size));
  }
  return ScrubResult::scrubbed;
}

}  // namespace layby::core::sqlite

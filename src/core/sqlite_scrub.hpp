#pragma once

#include <cstdint>

#include "core/sqlite.hpp"

/// Keeps deleted rows out of a SQLite file. `PRAGMA secure_delete` zeroes a row where it is when it is deleted, but
/// b-tree balancing leaves copies of the rows that it moves in the unallocated space of their former pages.
namespace layby::core::sqlite {

/// The name of a VFS that zeroes the unallocated space of each b-tree page that it writes to a database file. It does
/// not change what is written to a write-ahead log. Thread-safe.
const char* get_scrubbing_vfs();

enum class ScrubResult { scrubbed, end_of_file, busy };

/// Zeroes the unallocated space in up to `page_count` pages from `first_page_index` on, for a file that was also
/// written through another VFS. It blocks checkpoints, but no reader or writer; `busy` means that a checkpoint is
/// running. Requires that `database` is in WAL mode. Throws SqliteError.
ScrubResult scrub_pages(Database& database, std::int64_t first_page_index, int page_count);

}  // namespace layby::core::sqlite

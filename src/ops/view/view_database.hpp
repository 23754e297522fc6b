#pragma once

#include <string>

#include "core/mutex.hpp"
#include "core/sqlite.hpp"

namespace layby::ops {

/// The temporary SQLite file that all tables of the view share. It is deleted with the object or its process.
struct ViewDatabase {
  ViewDatabase();

  /// Runs the DDL statements in `schema`.
  void create_tables(const std::string& schema);

  /// Held for one query or one batch of log records, so that no query sees part of a batch.
  core::Mutex mutex;
  core::sqlite::Database connection LAYBY_GUARDED_BY(mutex){""};
};

}  // namespace layby::ops

#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/sqlite.hpp"
#include "core/temp_file_cipher.hpp"

namespace layby::core {

/// A SQLite database in a temporary file that is deleted with this object or its process, and the cipher for the
/// payloads stored in it. For one thread at a time. Throws sqlite::Failure.
class SpillFile {
 public:
  /// `schema` is SQL that creates the tables. Pages reach the disk only once `cache_kib` is exceeded.
  SpillFile(std::string_view schema, int cache_kib);

  [[nodiscard]] sqlite::Database& get_database() { return database_; }
  /// Returns the blob to store for `payload`. Only this object can decrypt it.
  [[nodiscard]] std::string encrypt(std::string_view payload);
  [[nodiscard]] std::string decrypt(std::string_view blob);

 private:
  sqlite::Database database_{""};
  TempFileCipher cipher_;
  std::int64_t last_nonce_ = 0;
};

}  // namespace layby::core

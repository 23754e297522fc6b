#include "core/spill_file.hpp"

#include <cstring>
#include <format>

namespace layby::core {

SpillFile::SpillFile(std::string_view schema, int cache_kib) {
  // One transaction that never commits, without a journal.
  database_.execute_script(std::format(
      "PRAGMA journal_mode = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -{}; BEGIN; {}", cache_kib, schema));
}

// A blob is the ciphertext followed by its nonce.
std::string SpillFile::encrypt(std::string_view payload) {
  std::string blob;
  blob.reserve(payload.size() + sizeof last_nonce_);
  blob = payload;
  cipher_.apply(++last_nonce_, blob);
  blob.resize(payload.size() + sizeof last_nonce_);
  std::memcpy(&blob[payload.size()], &last_nonce_, sizeof last_nonce_);
  return blob;
}

std::string SpillFile::decrypt(std::string_view blob) {
  std::int64_t nonce = 0;
  std::string payload{blob.substr(0, blob.size() - sizeof nonce)};
  std::memcpy(&nonce, &blob[payload.size()], sizeof nonce);
  cipher_.apply(nonce, payload);
  return payload;
}

}  // namespace layby::core

#pragma once

#include <cstdint>
#include <memory>
#include <string>

struct evp_cipher_ctx_st;

namespace layby::core {

/// AES-CTR for temporary files, with a random key that exists only in this object, so that the bytes left on disk by a
/// deleted row or a crashed process are unreadable. Not thread-safe.
class TempFileCipher {
 public:
  TempFileCipher();

  /// Encrypts or decrypts `bytes` in place. Each plaintext needs a unique `nonce`.
  void apply(std::int64_t nonce, std::string& bytes);

 private:
  std::unique_ptr<evp_cipher_ctx_st, void (*)(evp_cipher_ctx_st*)> cipher_;
};

}  // namespace layby::core

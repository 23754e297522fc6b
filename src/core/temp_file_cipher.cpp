#include "core/temp_file_cipher.hpp"

#include <array>
#include <cstring>

#include <openssl/evp.h>
#include <openssl/rand.h>

#include "layby/error.hpp"

namespace layby::core {
namespace {

void check_openssl(bool succeeded) {
  if (!succeeded) throw Error("OpenSSL cannot encrypt a temporary file: check that its default provider is loaded");
}

}  // namespace

TempFileCipher::TempFileCipher() : cipher_(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free) {
  std::array<unsigned char, 16> key{};
  check_openssl(cipher_ && RAND_bytes(key.data(), key.size()) == 1 &&
                EVP_EncryptInit_ex2(cipher_.get(), EVP_aes_128_ctr(), key.data(), nullptr, nullptr) == 1);
}

void TempFileCipher::apply(std::int64_t nonce, std::string& bytes) {
  // The first 8 bytes are the nonce, and the last 8 the block counter.
  std::array<unsigned char, 16> counter{};
  std::memcpy(counter.data(), &nonce, sizeof nonce);
  auto* data = reinterpret_cast<unsigned char*>(bytes.data());
  int length = 0;
  check_openssl(EVP_EncryptInit_ex2(cipher_.get(), nullptr, nullptr, counter.data(), nullptr) == 1 &&
                EVP_EncryptUpdate(cipher_.get(), data, &length, data, static_cast<int>(bytes.size())) == 1);
}

}  // namespace layby::core

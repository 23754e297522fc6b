#include "broker/kafka/protocol/tls.hpp"

#include <filesystem>
#include <format>

#include <openssl/err.h>
#include <openssl/pkcs12.h>
#include <openssl/ssl.h>

#include "layby/error.hpp"

namespace layby::broker::kafka {
namespace {

using Bio = Owned<BIO, BIO_free>;
using Certificate = Owned<X509, X509_free>;
using Key = Owned<EVP_PKEY, EVP_PKEY_free>;

Bio make_memory_bio(const std::string& text) {
  return Bio{BIO_new_mem_buf(text.data(), static_cast<int>(text.size()))};
}

Certificate read_certificate(const Bio& pem) {
  return Certificate{PEM_read_bio_X509(pem.get(), nullptr, nullptr, nullptr)};
}

bool trust_pem(SSL_CTX* context, const std::string& text) {
  const Bio pem = make_memory_bio(text);
  while (const Certificate certificate = read_certificate(pem)) {
    if (X509_STORE_add_cert(SSL_CTX_get_cert_store(context), certificate.get()) != 1) return false;
  }
  return true;
}

bool trust_location(SSL_CTX* context, const std::string& path) {
  if (path == "probe") return SSL_CTX_set_default_verify_paths(context) == 1;
  const auto load = std::filesystem::is_directory(path) ? SSL_CTX_load_verify_dir : SSL_CTX_load_verify_file;
  return load(context, path.c_str()) == 1;
}

bool check_revocation(SSL_CTX* context, const std::string& path) {
  return SSL_CTX_load_verify_file(context, path.c_str()) == 1 &&
         X509_STORE_set_flags(SSL_CTX_get_cert_store(context), X509_V_FLAG_CRL_CHECK) == 1;
}

bool use_chain(SSL_CTX* context, const Bio& pem) {
  if (!pem || SSL_CTX_use_certificate(context, read_certificate(pem).get()) != 1) return false;
  while (const Certificate issuer = read_certificate(pem)) SSL_CTX_add1_chain_cert(context, issuer.get());
  return true;
}

// The password is never null, since OpenSSL would then prompt on the terminal.
bool use_key(SSL_CTX* context, const Bio& pem, std::string password) {
  const Key key{pem ? PEM_read_bio_PrivateKey(pem.get(), nullptr, nullptr, password.data()) : nullptr};
  return key && SSL_CTX_use_PrivateKey(context, key.get()) == 1;
}

bool use_keystore(SSL_CTX* context, const Bio& file, const std::string& password) {
  const Owned<PKCS12, PKCS12_free> store{file ? d2i_PKCS12_bio(file.get(), nullptr) : nullptr};
  EVP_PKEY* key = nullptr;
  X509* certificate = nullptr;
  STACK_OF(X509)* issuers = nullptr;
  if (!store || PKCS12_parse(store.get(), password.c_str(), &key, &certificate, &issuers) != 1) return false;
  const bool succeeded =
      SSL_CTX_use_cert_and_key(context, Certificate{certificate}.get(), Key{key}.get(), issuers, 1) == 1;
  sk_X509_pop_free(issuers, X509_free);
  return succeeded;
}

}  // namespace

void configure_tls(SSL_CTX* context, const Settings& settings) {
  const auto apply = [&](const char* name, const auto& use) {
    const std::string value = settings.get(name);
    if (!value.empty() && !use(value))
      throw ConfigError(std::format("cannot use {}; check its file and password", name));
    ERR_clear_error();
    return !value.empty();
  };
  const auto open_file = [](const std::string& path) { return Bio{BIO_new_file(path.c_str(), "rb")}; };
  const std::string key_password = settings.get("ssl.key.password");
  using Text = const std::string&;

  const bool inline_trust = apply("ssl.ca.pem", [&](Text pem) { return trust_pem(context, pem); });
  if (!apply("ssl.ca.location", [&](Text path) { return trust_location(context, path); }) && !inline_trust) {
    SSL_CTX_set_default_verify_paths(context);
  }
  apply("ssl.crl.location", [&](Text path) { return check_revocation(context, path); });
  apply("ssl.cipher.suites", [&](Text list) { return SSL_CTX_set_cipher_list(context, list.c_str()) == 1; });
  apply("ssl.curves.list", [&](Text list) { return SSL_CTX_set1_curves_list(context, list.c_str()) == 1; });
  apply("ssl.sigalgs.list", [&](Text list) { return SSL_CTX_set1_sigalgs_list(context, list.c_str()) == 1; });
  apply("ssl.certificate.location", [&](Text path) { return use_chain(context, open_file(path)); });
  apply("ssl.certificate.pem", [&](Text pem) { return use_chain(context, make_memory_bio(pem)); });
  apply("ssl.key.location", [&](Text path) { return use_key(context, open_file(path), key_password); });
  apply("ssl.key.pem", [&](Text pem) { return use_key(context, make_memory_bio(pem), key_password); });
  apply("ssl.keystore.location",
        [&](Text path) { return use_keystore(context, open_file(path), settings.get("ssl.keystore.password")); });

  const bool verify = settings.get("enable.ssl.certificate.verification") != "false";
  SSL_CTX_set_verify(context, verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
}

}  // namespace layby::broker::kafka

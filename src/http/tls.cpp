#include "http/tls.hpp"

#include <format>
#include <system_error>

#include <openssl/err.h>

#include "layby/error.hpp"

namespace layby::http {
namespace {

TlsContext make_context(const SSL_METHOD* method) {
  TlsContext context{SSL_CTX_new(method), SSL_CTX_free};
  if (!context) throw Error("OpenSSL cannot start: check its configuration");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  ERR_clear_error();
  return context;
}

[[noreturn]] void throw_unusable_file(const std::filesystem::path& file, std::string_view expected_content) {
  const unsigned long code = ERR_get_error();
  const char* reason = ERR_reason_error_string(code);
  ERR_clear_error();
  throw ConfigError(std::format("cannot use {} ({}): it must hold {}", file.string(),
                                ERR_SYSTEM_ERROR(code) ? std::generic_category().message(ERR_GET_REASON(code))
                                : reason != nullptr    ? reason
                                                       : "OpenSSL refuses it",
                                expected_content));
}

TlsContext make_server_tls_context(const TlsFiles& files) {
  TlsContext context = make_context(TLS_server_method());
  // Otherwise OpenSSL would wait for a password on the terminal.
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return -1; });
  if (SSL_CTX_use_certificate_chain_file(context.get(), files.certificate.c_str()) != 1) {
    throw_unusable_file(files.certificate, "a certificate in PEM, followed by its chain");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    throw_unusable_file(files.key, "the certificate's key in PEM, without a password");
  }
  return context;
}

}  // namespace

TlsContext make_client_tls_context(const std::optional<std::filesystem::path>& authorities) {
  TlsContext context = make_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  if (!authorities) {
    SSL_CTX_set_default_verify_paths(context.get());
  } else if (SSL_CTX_load_verify_file(context.get(), authorities->c_str()) != 1) {
    throw_unusable_file(*authorities, "the certificates to trust, in PEM");
  }
  return context;
}

ServerTls::ServerTls(TlsFiles files, core::Logger log)
    : files_(std::move(files)), log_(std::move(log)), context_(make_server_tls_context(files_)) {}

SSL_CTX* ServerTls::get_context() {
  if (const WriteTimes write_times = get_write_times(); write_times != std::exchange(write_times_, write_times)) {
    try {
      context_ = make_server_tls_context(files_);
      log_.info("serving the new certificate in {}", files_.certificate.string());
    } catch (const Error& error) {
      log_.warning("still serving the old certificate: {}", error.what());
    }
  }
  return context_.get();
}

ServerTls::WriteTimes ServerTls::get_write_times() const {
  std::error_code ignored;  // Reading the file reports that.
  return {last_write_time(files_.certificate, ignored), last_write_time(files_.key, ignored)};
}

}  // namespace layby::http

#include "cli/runtime/bundle.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "core/environment.hpp"

namespace layby::cli {
namespace {

namespace fs = std::filesystem;

const char* find_system_ca_file() {
  static constexpr std::array candidates{
      "/etc/ssl/certs/ca-certificates.crt",                 // Debian, Ubuntu, Arch
      "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",  // Fedora, Red Hat, Amazon
      "/etc/ssl/ca-bundle.pem",                             // SUSE
  };
  const auto* ca_file = std::ranges::find_if(candidates, [](const char* file) { return access(file, R_OK) == 0; });
  return ca_file == candidates.end() ? "/etc/ssl/cert.pem" : *ca_file;
}

}  // namespace

void relocate_bundled_libraries() {
  std::error_code error;
  const fs::path bundle = fs::read_symlink("/proc/self/exe", error).parent_path().parent_path() / "lib/layby";
  if (error || !is_directory(bundle, error)) return;

  core::set_private_variable("SSL_CERT_FILE", find_system_ca_file());
  core::set_private_variable("SSL_CERT_DIR", "/etc/ssl/certs");
  // The system's openssl.cnf may refer to modules and patches that the bundled OpenSSL lacks.
  core::set_private_variable("OPENSSL_CONF", "/dev/null");
  core::set_private_variable("OPENSSL_MODULES", bundle / "ossl-modules");
  core::set_private_variable("OPENSSL_ENGINES", bundle / "engines");
  core::set_private_variable("SASL_PATH", bundle / "sasl2");
  core::set_private_variable("KRB5_CONFIG", "/etc/krb5.conf");
  core::set_private_variable("GSS_MECH_CONFIG", "/dev/null");
}

}  // namespace layby::cli

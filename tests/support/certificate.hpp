#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>

#include "support/process.hpp"

namespace layby::test {

/// A self-signed certificate, which is also its own CA.
struct Certificate {
  /// Writes `stem`.pem and `stem`.key. `names` is a subjectAltName.
  explicit Certificate(const std::filesystem::path& stem, const std::string& names = "IP:127.0.0.1")
      : pem(stem.string() + ".pem"), key(stem.string() + ".key") {
    const ProcessResult result =
        run_process({"openssl", "req", "-x509", "-days", "2", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                     "-noenc", "-subj", "/CN=" + stem.filename().string(), "-addext", "subjectAltName=" + names,
                     "-keyout", key, "-out", pem});
    if (result.status != 0) throw std::runtime_error(result.err);
  }

  std::string pem;
  std::string key;
};

}  // namespace layby::test

// Preloaded into the packaged layby to simulate a machine without the build toolchain and with its own CA certificate.

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dirent.h>
#include <dlfcn.h>

namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): layby sets variables only as it starts
bool starts_with(const char* text, const char* prefix) {
  return prefix != nullptr && std::strncmp(text, prefix, std::strlen(prefix)) == 0;
}

const char* redirect_path(const char* path) {
  if (starts_with(path, std::getenv("MISSING_DIRECTORY"))) {
    std::fprintf(stderr, "opened %s\n", path);
    std::abort();
  }
  const bool is_trust_store = starts_with(path, "/etc/ssl/") || starts_with(path, "/etc/pki/");
  return is_trust_store ? std::getenv("SYSTEM_CA_FILE") : path;
}
// NOLINTEND(concurrency-mt-unsafe)

template <class Function>
Function* find_next_symbol(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

using Open = FILE*(const char*, const char*);

}  // namespace

extern "C" {
FILE* fopen(const char* path, const char* mode) { return find_next_symbol<Open>("fopen")(redirect_path(path), mode); }
FILE* fopen64(const char* path, const char* mode) {
  return find_next_symbol<Open>("fopen64")(redirect_path(path), mode);
}
DIR* opendir(const char* path) { return find_next_symbol<DIR*(const char*)>("opendir")(redirect_path(path)); }
}

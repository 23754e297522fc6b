#pragma once

#include <array>
#include <string_view>

namespace layby::http {

/// A range of IP addresses. An IPv4 address is the same as its mapped form, in which a dual-stack socket shows it.
class Network {
 public:
  /// An address, or ADDRESS/BITS. Throws ConfigError.
  static Network parse(std::string_view text);

  /// False for a text that is no address.
  [[nodiscard]] bool contains(std::string_view address) const;

 private:
  std::array<unsigned char, 16> bytes_{};
  unsigned short prefix_length_ = 128;
};

/// Whether a URL's host is this machine, by the name "localhost" or a loopback address.
bool is_loopback(std::string_view host);

}  // namespace layby::http

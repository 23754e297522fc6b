#pragma once

#include <string>
#include <string_view>

#include "core/descriptor.hpp"

namespace layby::test {

/// Listens on a port of 127.0.0.1 that the kernel picks.
class Listener {
 public:
  Listener();

  [[nodiscard]] int port() const { return port_; }
  /// Waits for a connection. Returns none after `shut_down`.
  [[nodiscard]] core::Descriptor accept() const;
  void shut_down() const;

 private:
  core::Descriptor socket_;
  int port_ = 0;
};

/// Returns none if the connection is refused.
core::Descriptor connect_loopback(int port);

/// A blocking loopback socket, for tests that send raw or malformed HTTP. Each operation times out after a minute.
class Socket {
 public:
  /// Holds a free port, which refuses connections until `listen`.
  static Socket bind_free_port();
  static Socket connect_to(int port);
  /// As another machine would: from 127.0.0.2.
  static Socket connect_from_other_address(int port);

  void listen() const;
  [[nodiscard]] Socket accept() const;
  [[nodiscard]] int port() const;
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(port()); }
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

  void write(std::string_view bytes) const;
  /// Reads up to and including `end`, or until the peer closes.
  [[nodiscard]] std::string read_until(std::string_view end) const;
  [[nodiscard]] std::string read_all() const { return read_until({}); }

 private:
  explicit Socket(core::Descriptor descriptor);

  core::Descriptor descriptor_;
};

}  // namespace layby::test

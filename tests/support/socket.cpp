#include "support/socket.hpp"

#include <cerrno>
#include <system_error>
#include <utility>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

namespace layby::test {
namespace {

template <class Number>
Number check_result(Number result) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), "a test's socket");
  return result;
}

sockaddr_in make_loopback_address(int port) {
  return {.sin_family = AF_INET, .sin_port = htons(static_cast<in_port_t>(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

core::Descriptor create_socket() {
  return core::Descriptor{check_result(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0))};
}

core::Descriptor create_nodelay_socket() {
  core::Descriptor descriptor = create_socket();
  const int on = 1;
  setsockopt(descriptor.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(descriptor.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  return descriptor;
}

core::Descriptor bind_to_free_port(core::Descriptor descriptor) {
  const sockaddr_in address = make_loopback_address(0);
  check_result(bind(descriptor.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address));
  return descriptor;
}

int get_local_port(const core::Descriptor& socket) {
  sockaddr_in address{};
  socklen_t size = sizeof address;
  check_result(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size));
  return ntohs(address.sin_port);
}

}  // namespace

Listener::Listener() : socket_(bind_to_free_port(create_nodelay_socket())), port_(get_local_port(socket_)) {
  check_result(listen(socket_.get(), SOMAXCONN));
}

core::Descriptor Listener::accept() const {
  return core::Descriptor{accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)};
}

void Listener::shut_down() const { shutdown(socket_.get(), SHUT_RDWR); }

core::Descriptor connect_loopback(int port) {
  core::Descriptor client = create_nodelay_socket();
  const sockaddr_in address = make_loopback_address(port);
  if (connect(client.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return core::Descriptor{};
  return client;
}

Socket::Socket(core::Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  const timeval timeout{.tv_sec = 60};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    check_result(setsockopt(descriptor_.get(), SOL_SOCKET, option, &timeout, sizeof timeout));
  }
}

Socket Socket::bind_free_port() { return Socket{bind_to_free_port(create_socket())}; }

Socket Socket::connect_to(int port) { return Socket{connect_loopback(port)}; }

Socket Socket::connect_from_other_address(int port) {
  Socket socket{create_socket()};
  const sockaddr_in from{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK + 1)}};
  const sockaddr_in to = make_loopback_address(port);
  check_result(bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&from), sizeof from));
  check_result(connect(socket.descriptor(), reinterpret_cast<const sockaddr*>(&to), sizeof to));
  return socket;
}

void Socket::listen() const { check_result(::listen(descriptor(), SOMAXCONN)); }

Socket Socket::accept() const {
  return Socket{core::Descriptor{accept4(descriptor(), nullptr, nullptr, SOCK_CLOEXEC)}};
}

int Socket::port() const { return get_local_port(descriptor_); }

void Socket::write(std::string_view bytes) const {
  while (!bytes.empty())
    bytes.remove_prefix(check_result(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL)));
}

std::string Socket::read_until(std::string_view end) const {
  std::string bytes;
  char byte = 0;
  while ((end.empty() || !bytes.ends_with(end)) && check_result(recv(descriptor(), &byte, 1, 0)) == 1) bytes += byte;
  return bytes;
}

}  // namespace layby::test

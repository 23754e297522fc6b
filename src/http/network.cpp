#include "http/network.hpp"

#include <charconv>
#include <format>
#include <optional>

#include <boost/asio/ip/address.hpp>
#include <boost/asio/ip/network_v6.hpp>

#include "layby/error.hpp"

namespace layby::http {
namespace {

namespace ip = boost::asio::ip;

std::optional<ip::address_v6> parse_as_v6(std::string_view text) {
  boost::system::error_code error;
  const ip::address address = ip::make_address(text, error);
  if (error) return std::nullopt;
  return address.is_v6() ? address.to_v6() : ip::make_address_v6(ip::v4_mapped, address.to_v4());
}

}  // namespace

Network Network::parse(std::string_view text) {
  const std::string_view address = text.substr(0, text.find('/'));
  const unsigned address_bits = address.contains(':') ? 128 : 32;
  unsigned prefix_length = address_bits;
  const char* end = text.data() + text.size();
  const auto prefix_result = address == text ? std::from_chars_result{end, std::errc{}}
                                             : std::from_chars(text.data() + address.size() + 1, end, prefix_length);
  const auto parsed = parse_as_v6(address);
  if (!parsed || prefix_result.ec != std::errc{} || prefix_result.ptr != end || prefix_length > address_bits) {
    throw ConfigError(std::format("'{}' is not an IP address, or a range such as 10.1.2.0/24", text));
  }
  if (prefix_length == 0) throw ConfigError(std::format("'{}' is every address: name fewer", text));
  Network network;
  network.prefix_length_ = static_cast<unsigned short>(128 - address_bits + prefix_length);
  network.bytes_ = ip::network_v6{*parsed, network.prefix_length_}.network().to_bytes();
  return network;
}

bool Network::contains(std::string_view address) const {
  const auto parsed = parse_as_v6(address);
  return parsed && ip::network_v6{*parsed, prefix_length_}.network().to_bytes() == bytes_;
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || Network::parse("127.0.0.0/8").contains(host) || Network::parse("::1").contains(host);
}

}  // namespace layby::http

#include "http/url.hpp"

#include <format>

#include <boost/url/authority_view.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "core/text.hpp"
#include "layby/error.hpp"

namespace layby::http {
namespace {

namespace urls = boost::urls;

int get_default_port(bool tls) { return tls ? 443 : 80; }

// A decoded name could hold any byte.
bool has_plain_host(const urls::authority_view& authority) {
  return !authority.encoded_host().empty() && !authority.encoded_host().contains('%');
}

}  // namespace

std::string Url::get_authority() const {
  const std::string name = host.contains(':') ? "[" + host + "]" : host;
  return port == get_default_port(tls) ? name : std::format("{}:{}", name, port);
}

std::string Url::get_origin() const { return (tls ? "https://" : "http://") + get_authority(); }

std::string Url::get_base_url() const { return get_origin() + target.substr(0, target.find_last_not_of('/') + 1); }

Url parse_url(std::string_view text) {
  const auto view = urls::parse_uri(text);
  if (!view || (view->scheme_id() != urls::scheme::http && view->scheme_id() != urls::scheme::https) ||
      !has_plain_host(view->authority())) {
    throw ConfigError(
        "the URL is not valid: write it like http://localhost:8080/path or https://..., and percent-encode spaces and "
        "other special characters");
  }
  if (view->has_port() && view->port_number() == 0) throw ConfigError("the URL's port must be from 1 to 65535");

  Url url{.tls = view->scheme_id() == urls::scheme::https, .host = view->host_address()};
  url.port = view->has_port() ? view->port_number() : get_default_port(url.tls);
  url.target = (view->encoded_path().empty() ? "/" : "") + std::string{view->encoded_target()};
  if (view->has_userinfo()) url.credentials = view->user() + ":" + view->password();
  return url;
}

Url parse_address(std::string_view text) {
  const auto view = urls::parse_authority(text);
  if (!view || view->has_userinfo() || !has_plain_host(*view) || (view->port_number() == 0 && view->port() != "0")) {
    throw ConfigError(std::format("'{}' is not an address to listen on: write HOST:PORT, such as 127.0.0.1:8420",
                                  core::escape_control_chars(core::truncate_utf8(text, 80))));
  }
  return {.host = view->host_address(), .port = view->port_number()};
}

std::optional<std::string_view> Target::find_parameter(std::string_view name) const {
  for (const Field& field : query) {
    if (field.name == name) return field.value;
  }
  return std::nullopt;
}

std::string Target::encode() const {
  std::string text = path.empty() ? "/" : "";
  for (const std::string& segment : path) text += "/" + percent_encode(segment);
  char separator = '?';
  for (const Field& field : query) {
    text += separator + percent_encode(field.name) + "=" + percent_encode(field.value);
    separator = '&';
  }
  return text;
}

Target parse_target(std::string_view text) {
  const auto view = urls::parse_origin_form(text);
  if (!view) throw FormatError("the path or query is not valid: percent-encode its special characters");
  Target target;
  for (const auto& segment : view->segments()) target.path.push_back(segment);
  for (const auto& parameter : view->params(urls::encoding_opts{/*space_as_plus=*/true})) {
    target.query.push_back({parameter.key, parameter.value});
  }
  return target;
}

std::string percent_encode(std::string_view bytes) { return urls::encode(bytes, urls::unreserved_chars); }

std::optional<std::string> percent_decode(std::string_view text) {
  const auto encoded = urls::make_pct_string_view(text);
  if (!encoded) return std::nullopt;
  return encoded->decode();
}

}  // namespace layby::http

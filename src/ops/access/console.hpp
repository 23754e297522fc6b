#pragma once

#include <optional>
#include <string_view>

#include "http/message.hpp"
#include "http/url.hpp"
#include "ops/access/authenticator.hpp"

namespace layby::ops {

/// Handles a request for a console page or for the session cookie, and returns none for any other. It does not block.
/// Throws HttpError.
///
/// A browser cannot send a token when it opens a page, so a request without credentials gets a 401 with the sign-in
/// page, which exchanges the token for a cookie. Browsers send a host's cookies to all its ports, and on behalf of
/// other sites. The cookie therefore grants only the static page, and the API ignores it.
std::optional<http::Response> serve_console(const Authenticator& authenticator, const http::Request& request,
                                            const http::Target& target);

/// The value of the console's cookie in a request for one of its pages. Empty for any other request.
std::string_view get_page_cookie(const http::Request& request, const http::Target& target);

}  // namespace layby::ops

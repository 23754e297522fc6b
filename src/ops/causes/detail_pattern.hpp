#pragma once

#include <string>
#include <string_view>

namespace layby::ops {

/// Reduces a failure's `detail` to the part that is likely to be the same for every record with the same fault. Of a
/// JSON body, which may be truncated, it keeps the fields that describe the first error. In text, it replaces quoted
/// and bracketed values, assigned values and email addresses with #. The result can still hold payload.
std::string generalize_detail(std::string_view detail);

}  // namespace layby::ops

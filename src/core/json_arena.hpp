#pragma once

#include <array>

#include <boost/json/monotonic_resource.hpp>

namespace layby::core {

/// Stack storage for a JSON value, which avoids an allocation per field. It must outlive the value.
class JsonArena {
 public:
  boost::json::storage_ptr get_storage() { return &resource_; }

 private:
  std::array<unsigned char, 8192> buffer_;
  boost::json::monotonic_resource resource_{buffer_.data(), buffer_.size()};
};

}  // namespace layby::core

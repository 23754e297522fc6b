#include "handlers/cloud_event.hpp"

#include <memory>
#include <vector>

#include <gmock/gmock.h>

namespace layby::handlers {
namespace {

using testing::HasSubstr;

std::string format_request(const Delivery& delivery) {
  http::RequestText request{"POST", "/"};
  add_cloud_event_headers(delivery, request);
  return std::move(request).finish("");
}

TEST(CloudEvent, ACorrectedRecordIsAnotherEventEvenWithAnIdOfItsOwn) {
  const auto origin = std::make_shared<Origin>(Origin{.topic = "orders", .topic_id = "t", .correction = "c0ffee"});
  const std::vector<HeaderView> attribute_headers{
      {"ce_specversion", "1.0"}, {"ce_id", "e1"}, {"ce_source", "/s"}, {"ce_type", "x"}};
  EXPECT_THAT(format_request({{.offset = 7}, origin, 1}), HasSubstr("\nce-id: t:0:7:c0ffee\r"));

  const std::string request = format_request({{.offset = 7, .headers = attribute_headers}, origin, 1});
  EXPECT_THAT(request, HasSubstr("\nce-id: e1:c0ffee\r"));
  EXPECT_THAT(request, HasSubstr("\nlayby-id: t:0:7:c0ffee\r"));
}

}  // namespace
}  // namespace layby::handlers

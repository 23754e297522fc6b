#include "layby/record.hpp"

namespace layby {

Record RecordView::copy(std::string_view topic, Partition partition) const {
  Record record{.topic = std::string{topic},
                .key = std::optional<std::string>{key},
                .value = std::optional<std::string>{value},
                .partition = partition,
                .timestamp = timestamp,
                .offset = offset};
  for (const HeaderView& header : headers) {
    record.headers.push_back({std::string{header.name}, std::optional<std::string>{header.value}});
  }
  return record;
}

}  // namespace layby

#include <algorithm>
#include <limits>
#include <utility>

#include "election/codec.hpp"
#include "election/errors.hpp"
#include "layby/coordination_transport.hpp"

namespace layby {

std::unique_lock<std::mutex> MemoryTransport::lock_or_throw() {
  std::unique_lock lock{mutex_};
  if (closed_) throw election::make_transport_closed_error();
  return lock;
}

Offset MemoryTransport::store_record(Record record) {
  auto& log = topics_[record.topic];
  record.partition = 0;
  record.offset = std::ssize(log);
  stored_.notify_all();
  return log.emplace_back(std::move(record)).offset;
}

std::vector<Record> MemoryTransport::records(std::string_view topic) const {
  const std::scoped_lock lock{mutex_};
  const auto position = topics_.find(topic);
  return position == topics_.end() ? std::vector<Record>{} : position->second;
}

CoordinationTransport::ReadResult MemoryTransport::read(const Role& /*role*/, const std::stop_token& /*stop*/) {
  const auto lock = lock_or_throw();
  const auto& log = topics_[topic()];
  return {log, std::ssize(log)};
}

void MemoryTransport::wait(const Role& role, Offset end, Duration timeout, const std::stop_token& stop) {
  auto lock = lock_or_throw();
  const auto& log = topics_[topic()];
  const auto is_new_record = [&](const Record& record) {
    const auto decoded = record.offset >= end ? election::decode_record(record) : std::nullopt;
    return decoded && decoded->key.role == role;
  };
  stored_.wait_for(lock, stop, timeout, [&] { return closed_ || std::ranges::any_of(log, is_new_record); });
}

void MemoryTransport::append(const Record& record) {
  const auto lock = lock_or_throw();
  store_record(record);
}

FencingToken MemoryTransport::acquire_epoch(const Role& role, Duration /*transaction_timeout*/,
                                            const std::stop_token& /*stop*/) {
  const auto lock = lock_or_throw();
  const FencingToken last = epochs_[role].token;
  const bool needs_id = last == FencingToken{} || last.producer_epoch() == std::numeric_limits<std::int16_t>::max();
  const auto token = needs_id ? FencingToken{last.producer_id() + 1, 0}
                              : FencingToken{last.producer_id(), static_cast<std::int16_t>(last.producer_epoch() + 1)};
  epochs_[role] = {token};
  return writers_[role] = token;
}

std::vector<Offset> MemoryTransport::commit(const Role& role, FencingToken token, std::span<const Record> records) {
  const auto lock = lock_or_throw();
  const auto writer = writers_.find(role);
  if (writer == writers_.end() || writer->second != token) throw election::make_leadership_ended_error(role);
  epochs_[role].in_use = true;
  std::vector<Offset> offsets;
  for (const Record& record : records) offsets.push_back(store_record(record));
  return offsets;
}

void MemoryTransport::release(const Role& role, FencingToken token) noexcept {
  const std::scoped_lock lock{mutex_};
  std::erase_if(writers_, [&](const auto& writer) { return writer.first == role && writer.second == token; });
}

std::optional<RoleEpoch> MemoryTransport::describe(const Role& role) {
  const auto lock = lock_or_throw();
  const auto position = epochs_.find(role);
  return position == epochs_.end() ? std::nullopt : std::optional{position->second};
}

void MemoryTransport::close() {
  const std::scoped_lock lock{mutex_};
  closed_ = true;
  stored_.notify_all();
}

}  // namespace layby

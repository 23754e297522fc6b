#include "ledger/publisher/retry_buffer.hpp"

#include <algorithm>
#include <iterator>
#include <utility>
#include <variant>

namespace layby::ledger::publisher {

bool RetryBuffer::record_result(OpsMessage message, bool delivered) {
  if (const auto* view = std::get_if<ParkedView>(&message.body)) {
    if (delivered && !resolutions_.empty()) resolutions_.erase({view->subscription, view->ref});
    return true;
  }
  if (delivered) return true;
  if (resolutions_.size() + answers_.size() >= capacity_) return false;
  if (const auto* resolution = std::get_if<Resolution>(&message.body)) {
    EntryKey key{resolution->subscription, resolution->ref};
    resolutions_.emplace(std::move(key), std::move(message));
  } else {
    answers_.push_back(std::move(message));
  }
  return true;
}

std::vector<OpsMessage> RetryBuffer::take_messages() {
  std::vector<OpsMessage> messages;
  for (auto& [key, message] : std::exchange(resolutions_, {})) messages.push_back(std::move(message));
  std::ranges::move(std::exchange(answers_, {}), std::back_inserter(messages));
  return messages;
}

}  // namespace layby::ledger::publisher

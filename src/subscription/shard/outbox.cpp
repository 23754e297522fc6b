#include "subscription/shard/outbox.hpp"

#include "ledger/messages.hpp"

namespace layby::subscription {

std::vector<std::string> Outbox::erase_key(std::string_view entry_key, const LedgerWriter& writer) {
  std::set<std::string> entry_ids;
  // Both return whether the message refers to `entry_key`.
  const auto match_resolution = [&](const Resolution* resolution) {
    if (resolution == nullptr || resolution->ref.key != entry_key) return false;
    entry_ids.insert(parked_id(resolution->subscription, resolution->ref));
    return true;
  };
  const auto redact_answer = [&](Answer* answer) {
    if (answer == nullptr || !answer->ref || answer->ref->key != entry_key) return false;
    entry_ids.insert(parked_id(answer->subscription, *answer->ref));
    answer->ref.reset();
    answer->detail.clear();
    answer->cause.reset();
    return true;
  };

  for (const auto& [number, bytes] : committed_.outbox()) {
    OpsMessage message = ledger::decode_message(bytes);
    if (match_resolution(std::get_if<Resolution>(&message.body))) removed_.insert(number);
    if (redact_answer(std::get_if<Answer>(&message.body)) && !removed_.contains(number)) {
      writer.write(ledger::make_numbered_key(ledger::outbox_prefix, number),
                   ledger::encode(ledger::make_system_message(message.body)));
    }
  }
  for (auto& [number, message] : uncommitted_) redact_answer(std::get_if<Answer>(&message));
  std::erase_if(uncommitted_,
                [&](const auto& message) { return match_resolution(std::get_if<Resolution>(&message.second)); });
  // The answer must fit in one record. Ops needs these only for entries that it has never received.
  constexpr std::ptrdiff_t max_id_count = 1000;
  return {entry_ids.begin(), std::ranges::next(entry_ids.begin(), max_id_count, entry_ids.end())};
}

void Outbox::write(const Stamp& stamp, const LedgerWriter& writer) {
  const auto& stored = committed_.outbox();
  for (auto oldest = stored.begin(); oldest != stored.end() && count_undelivered() + uncommitted_.size() > max_size_;
       ++oldest) {
    removed_.insert(oldest->first);
  }
  for (const ledger::SequenceNumber number : removed_)
    writer.write(ledger::make_numbered_key(ledger::outbox_prefix, number), std::nullopt);

  for (auto& [number, message] : uncommitted_) {
    const auto encode = [&](auto& body) {
      body.stamp = stamp;
      return ledger::encode(ledger::make_system_message(body));
    };
    writer.write(ledger::make_numbered_key(ledger::outbox_prefix, number), std::visit(encode, message));
  }
  uncommitted_.clear();
}

void Outbox::finish_commit() {
  std::erase_if(removed_, [&](ledger::SequenceNumber number) { return !committed_.outbox().contains(number); });
}

std::vector<std::pair<ledger::SequenceNumber, std::string>> Outbox::list_undelivered(std::size_t max_count) const {
  std::vector<std::pair<ledger::SequenceNumber, std::string>> messages;
  for (const auto& [number, bytes] : committed_.outbox()) {
    if (messages.size() == max_count) break;
    if (!removed_.contains(number)) messages.emplace_back(number, bytes);
  }
  return messages;
}

bool Outbox::mark_delivered(ledger::SequenceNumber number) {
  return committed_.outbox().contains(number) && removed_.insert(number).second;
}

}  // namespace layby::subscription

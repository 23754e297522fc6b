#include "ops/leader/erasure/mention_redaction.hpp"

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <variant>

#include "ledger/archived.hpp"
#include "ledger/chunks.hpp"
#include "ledger/messages.hpp"
#include "ledger/topics.hpp"
#include "ops/leader/erasure/scans.hpp"

namespace layby::ops {
namespace {

/// One search for the mentions of a key, on the calling thread.
class MentionSearch {
 public:
  MentionSearch(const Context& context, const ErasureScope& scope, ErasurePlan& plan, std::stop_token stop)
      : context_(context), scope_(scope), redactor_(scope.get_redactor()), plan_(plan), stop_(std::move(stop)) {}

  [[nodiscard]] std::uint64_t get_mention_count() const { return mention_count_; }

  void search_entries() {
    const auto visit_entry = [&](Entry& entry) {
      if (scope_.matches(entry.view.ref)) return;
      if (redact_key(entry, redactor_)) {
        plan_redaction(&ErasureAggregate::redact_entry, entry.id);
      } else if (!already_redacted_ids_.contains(entry.id)) {
        return;
      }
      ++mention_count_;
    };
    scan_entries(context_.view, make_subscription_filter(scope_.get_subscription()), visit_entry, stop_);
  }

  void search_actions() {
    constexpr int page_size = 500;
    std::vector<ActionRecord> page;
    do {
      page = context_.view.get_action_table().list_actions_by_id(scope_.get_subscription(),
                                                                 page.empty() ? "" : page.back().id, page_size);
      for (ActionRecord& action : page) {
        if (action.request && action.request->ref && scope_.matches(*action.request->ref)) continue;
        const bool has_mention = action.request && mentions_key(action.request->note);
        if (redact_key(action, redactor_)) plan_redaction(&ErasureAggregate::redact_action, action.id);
        if (has_mention) ++mention_count_;
      }
    } while (!page.empty() && !stop_.stop_requested());
  }

  void search_jobs() {
    for (const Job& job : context_.view.get_job_table().list_jobs()) {
      if (!mentions_key(job.note) || !may_include_subscription(job)) continue;
      plan_redaction(&ErasureAggregate::redact_job_note, job.id);
      ++mention_count_;
    }
  }

  void search_commands(const broker::TopicPartition& partition) {
    // By record key, since only the latest record of each survives compaction.
    std::map<std::string, Record, std::less<>> replacements;
    const auto visit_record = [&](const RecordView& record) {
      if (const auto earlier = replacements.find(*record.key); earlier != replacements.end())
        replacements.erase(earlier);
      if (!record.value || !(redactor_.may_occur_in(*record.value) || record.value->contains(R"("previewed":{)")))
        return;
      Record replacement = make_tombstone(partition, *record.key);
      Command command = decode_command(record);
      if (std::visit([&](auto& body) { return this->redact(body, replacement); }, command)) {
        replacements.emplace(*record.key, std::move(replacement));
      }
    };
    scan_partition(context_.backend, partition, visit_record, stop_);
    for (Record& record : replacements | std::views::values) plan_.add_records({std::move(record)});
  }

  // A redacted copy goes to the end of the archive, so the later records of its key are copied too, to keep their
  // order.
  void search_archive(ArchiveReader& archive) {
    constexpr std::int64_t page_size = 500;
    constexpr std::uint64_t max_page_bytes = 16 * 1024 * 1024;
    const ArchiveFilter filter{.subscriptions = {scope_.get_subscription()}};
    std::optional<ArchiveLocation> cursor;
    while (!stop_.stop_requested()) {
      std::vector<ArchiveLocation> page =
          archive.find_locations(filter, ArchiveReader::Order::as_archived, cursor, page_size);
      if (page.empty()) break;
      std::size_t count = 0;
      for (std::uint64_t bytes = 0; count < page.size() && bytes < max_page_bytes; ++count) bytes += page[count].size;
      page.resize(count);
      std::vector<std::string> values = archive.read_records(page, stop_);
      for (auto [location, value] : std::views::zip(page, values)) search_archived(location, value);
      cursor = page.back();
    }
    for (ArchiveMove& move : moves_by_key_ | std::views::values) plan_.add_records(std::move(move.records));
  }

 private:
  /// The writes that move one key's archived records. They share a transaction, so that a crash cannot reorder them.
  struct ArchiveMove {
    std::vector<Record> records;
    std::size_t byte_count = 0;
  };

  [[nodiscard]] bool mentions_key(const std::string& text) const { return redactor_.redact_text(text) != text; }

  [[nodiscard]] bool may_include_subscription(const Job& job) const {
    return !job.lists_all_subscriptions() || std::ranges::contains(job.subscriptions, scope_.get_subscription().text());
  }

  void plan_redaction(void (ErasureAggregate::*method)(const std::string&, const ledger::KeyRedactor&),
                      std::string id) {
    plan_.add_step([method, id = std::move(id), &redactor = redactor_](Aggregate& aggregate) {
      (aggregate.erasures().*method)(id, redactor);
    });
  }

  void search_archived(const ArchiveLocation& location, std::string& value) {
    if (value.empty() || (moves_by_key_.empty() && !redactor_.may_occur_in(value))) return;
    const broker::TopicPartition partition{
        ledger::Topics{context_.backend.get_names(), scope_.get_subscription()}.archive(), 0};
    const auto key = ledger::decode_archived(value, partition.topic, location.offsets.start).key;
    if (key && ledger::make_entry_key(*key) == scope_.get_key()) return;
    if (redactor_.redact_archived(value)) {
      ++mention_count_;
    } else if (!key || !moves_by_key_.contains(*key)) {
      return;
    }
    // The copy can have fewer chunks, and then has other record keys.
    ArchiveMove keyless_move;
    ArchiveMove& move = key ? moves_by_key_[*key] : keyless_move;
    ledger::append_tombstones(move.records, partition, location.name, location.size);
    ledger::append_chunks(move.records, partition, location.name, value);
    move.byte_count += value.size();
    // A larger transaction could outlast the leader's lease.
    constexpr std::size_t max_move_bytes = 8 * 1024 * 1024;
    if (!key || move.byte_count >= max_move_bytes) plan_.add_records(std::exchange(move, {}).records);
  }

  // Each overload returns whether to write `replacement` over a command. It is a tombstone unless they give it a value.

  static bool redact(Sync /*sync*/, Record& /*replacement*/) { return false; }
  static bool redact(const ShardSummary& /*summary*/, Record& /*replacement*/) { return false; }

  bool redact(const JobCommand& command, Record& /*replacement*/) const {
    const auto job = context_.view.find_job(command.job);
    return mentions_key(command.note) && (!job || may_include_subscription(*job));
  }

  bool redact(Request& request, Record& replacement) const { return redact(request.action, replacement); }

  // A shard would apply a copy of a command again.
  bool redact(Action& action, Record& /*replacement*/) const {
    if (action.subscription != scope_.get_subscription() || !redactor_.redact(action)) return false;
    const auto stored = context_.view.find_action(action.id);
    const bool may_be_unread = stored && !stored->is_answered() && stored->at >= scope_.get_action().at;
    return !may_be_unread;
  }

  bool redact(Answer& answer, Record& /*replacement*/) const { return redactor_.redact(answer); }

  bool redact(OpsMessage& message, Record& replacement) {
    return std::visit(
        [&](auto& body) { return body.subscription == scope_.get_subscription() && this->redact(body, replacement); },
        message.body);
  }

  // A new log would treat a tombstone for these two as the erasure of their entry.
  bool redact(ParkedView& view, Record& replacement) { return write_redacted_copy(view, replacement); }
  bool redact(Resolution& resolution, Record& replacement) { return write_redacted_copy(resolution, replacement); }

  template <class Body>
  bool write_redacted_copy(Body& body, Record& replacement) {
    if (scope_.matches(body.ref) || !redactor_.redact(body)) return false;
    const auto* answer = body.ref.parking ? find_answer(body.ref.parking->shard) : nullptr;
    const auto entry = context_.view.find_entry(parked_id(body.subscription, body.ref));
    if (answer != nullptr && entry && entry->view.stamp == answer->stamp) already_redacted_ids_.insert(entry->id);
    OpsMessage message = ledger::make_system_message(body);
    message.by = redaction_operator;
    replacement.value = ledger::encode(message);
    return true;
  }

  [[nodiscard]] const Answer* find_answer(Partition shard) const {
    const std::vector<Answer>& answers = scope_.get_action().answers;
    const auto answer = std::ranges::find(answers, shard, &Answer::shard);
    return answer == answers.end() ? nullptr : &*answer;
  }

  const Context& context_;
  const ErasureScope& scope_;
  const ledger::KeyRedactor& redactor_;
  ErasurePlan& plan_;
  std::stop_token stop_;
  std::uint64_t mention_count_ = 0;
  /// The entries that their shard redacted in the commit that answered the erasure.
  std::set<std::string> already_redacted_ids_;
  /// The keys that have a record which is copied to the end of the archive.
  std::map<std::string, ArchiveMove> moves_by_key_;
};

}  // namespace

std::uint64_t plan_mention_redaction(const Context& context, const ErasureScope& scope,
                                     const std::vector<broker::TopicPartition>& command_partitions,
                                     ArchiveReader& archive, ErasurePlan& plan, const std::stop_token& stop) {
  MentionSearch search{context, scope, plan, stop};
  for (const broker::TopicPartition& partition : command_partitions) search.search_commands(partition);
  search.search_archive(archive);
  search.search_entries();
  search.search_actions();
  search.search_jobs();
  return search.get_mention_count();
}

}  // namespace layby::ops

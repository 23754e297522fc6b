#include <algorithm>
#include <format>
#include <mutex>
#include <thread>

#include "core/assert.hpp"
#include "simulation/link.hpp"

namespace layby::simulation {
namespace {

struct Batch final : broker::Batch {
  Log::Records kept;
};

class Cursor;

/// Like librdkafka, it fetches on a thread of the reading process, so cursors lag and a freeze stops them.
class Reader final : public broker::Reader {
 public:
  Reader(Link& link, broker::Isolation isolation) : link(link), isolation(isolation), fetcher_([this] { fetch(); }) {}
  ~Reader() override {
    closing_ = true;
    signal();
  }

  std::unique_ptr<broker::Cursor> open(const broker::TopicPartition& partition, Offset from,
                                       std::function<void()> on_ready) override;
  void close(const Cursor& cursor) {
    const std::scoped_lock lock{mutex_};
    std::erase(cursors_, &cursor);
  }
  void signal() {
    if (!std::exchange(signalled_, true)) link.cluster.scheduler.wake(this);
  }

  Link& link;
  const broker::Isolation isolation;

 private:
  void fetch();

  std::mutex mutex_;
  std::vector<Cursor*> cursors_;
  bool signalled_ = false;
  bool closing_ = false;
  std::jthread fetcher_;
};

class Cursor final : public broker::Cursor {
 public:
  Cursor(Reader& reader, broker::TopicPartition partition, Offset from, std::function<void()> on_ready)
      : reader_(reader),
        partition_(std::move(partition)),
        on_ready_(std::move(on_ready)),
        follower_{&reader.link.cluster.scheduler.process(), from, [&reader] { reader.signal(); }},
        fetched_(from) {}
  ~Cursor() override {
    reader_.close(*this);
    if (log_) std::erase(log_->followers, &follower_);
  }

  [[nodiscard]] const broker::TopicPartition& partition() const { return partition_; }

  void fetch() {
    if (failure_) return;
    const Offset before = fetched_;
    try {
      if (!log_) {
        log_ = reader_.link.cluster.log(partition_);
        log_->followers.push_back(&follower_);
      }
      if (log_->deleted) throw RefusedError(std::format("the topic {} does not exist", partition_.topic));
      if (fetched_ < log_->bounds.start || fetched_ > log_->bounds.end) {
        throw broker::OutOfRangeError(std::format("{} has no offset {}", partition_.topic, fetched_));
      }
      fetched_ = std::max(fetched_, log_->end(reader_.isolation));
    } catch (const RefusedError&) {
      failure_ = std::current_exception();
    }
    if ((failure_ || fetched_ > before) && std::exchange(needs_notification_, false)) on_ready_();
  }

  std::shared_ptr<const broker::Batch> poll() override {
    if (failure_) std::rethrow_exception(failure_);
    needs_notification_ = follower_.next == fetched_;
    if (needs_notification_) return nullptr;

    const Link& link = reader_.link;
    const Log::Records& records = link.sees_compacted_records ? log_->all_records : log_->records;
    const auto get_offset = [](const auto& stored) { return stored->record.offset; };
    const auto batch = std::make_shared<Batch>();
    batch->next_offset = std::min(fetched_, follower_.next + link.cluster.scheduler.random().pick({1, 4, 500, 500}));
    for (auto at = std::ranges::lower_bound(records, follower_.next, {}, get_offset);
         at != records.end() && get_offset(*at) < batch->next_offset; ++at) {
      if ((*at)->aborted() && reader_.isolation == broker::Isolation::committed) continue;
      const StoredRecord& stored = *batch->kept.emplace_back(link.interceptors.read ? intercept(**at) : *at);
      const Record& record = stored.record;
      batch->records.push_back({record.offset, *record.timestamp, record.key, record.value, stored.headers});
    }
    follower_.next = batch->next_offset;
    return batch;
  }

 private:
  [[nodiscard]] std::shared_ptr<const StoredRecord> intercept(const StoredRecord& stored) const {
    auto copy = std::make_shared<StoredRecord>(stored);
    reader_.link.interceptors.read(copy->record);
    return copy;
  }

  Reader& reader_;
  broker::TopicPartition partition_;
  std::function<void()> on_ready_;
  Log::Follower follower_;
  std::shared_ptr<Log> log_;
  Offset fetched_;
  bool needs_notification_ = true;
  std::exception_ptr failure_;
};

std::unique_ptr<broker::Cursor> Reader::open(const broker::TopicPartition& partition, Offset from,
                                             std::function<void()> on_ready) {
  auto cursor = std::make_unique<Cursor>(*this, partition, from, std::move(on_ready));
  const std::scoped_lock lock{mutex_};
  LAYBY_ASSERT(std::ranges::count(cursors_, partition, &Cursor::partition) == 0);
  cursors_.push_back(cursor.get());
  signal();
  return cursor;
}

void Reader::fetch() {
  while (!closing_) {
    if (!signalled_) link.cluster.scheduler.wait(this);
    if (closing_) return;
    link.wait_for_transit(never);
    const std::scoped_lock lock{mutex_};
    signalled_ = false;
    for (Cursor* cursor : cursors_) cursor->fetch();
  }
}

}  // namespace

std::unique_ptr<broker::Reader> Link::create_reader(const broker::ReaderOptions& options) {
  return std::make_unique<Reader>(*this, options.isolation);
}

}  // namespace layby::simulation

#include "broker/embedded/reader.hpp"

#include <format>
#include <utility>

#include "broker/embedded/chunk.hpp"
#include "broker/embedded/log.hpp"
#include "broker/validation.hpp"

namespace layby::broker::embedded {
namespace {

struct StoredBatch final : Batch {
  std::string bytes;
  ChunkView view;
};

class StoreCursor final : public Cursor {
 public:
  StoreCursor(Store& store, Watcher& watcher, const TopicPartition& partition, Offset from,
              std::function<void()> on_ready)
      : store_(store),
        watcher_(watcher),
        partition_(partition),
        next_offset_(from),
        watch_(watcher.add(partition, std::move(on_ready))) {}
  StoreCursor(const StoreCursor&) = delete;
  StoreCursor& operator=(const StoreCursor&) = delete;
  ~StoreCursor() override { watcher_.remove(watch_); }

  std::shared_ptr<const Batch> poll() override {
    std::shared_ptr<StoredBatch> batch;
    store_.read([&](Database& database) {
      const Offset end = get_validated_end(database);
      if (next_offset_ < end) batch = load_batch(database, end);
    });
    if (!batch) return nullptr;
    batch->records = batch->view.decode(batch->bytes, next_offset_);
    next_offset_ = batch->next_offset;
    return batch;
  }

 private:
  Offset get_validated_end(Database& database) {
    const PartitionRow row = get_partition_row(database, partition_);
    if (!partition_id_) partition_id_ = row.id;
    if (partition_id_ != row.id) {
      throw RefusedError(std::format("the topic {} was deleted and recreated while being read", partition_.topic));
    }
    if (next_offset_ < row.bounds.start || next_offset_ > row.bounds.end) {
      throw OutOfRangeError(std::format("offset {} is not in {} [{}], whose range is [{}, {}]", next_offset_,
                                        partition_.topic, partition_.partition, row.bounds.start, row.bounds.end));
    }
    return row.bounds.end;
  }

  std::shared_ptr<StoredBatch> load_batch(Database& database, Offset end) const {
    constexpr std::size_t target_batch_bytes = 128 * 1024;
    constexpr Offset target_batch_offsets = 500;
    auto batch = std::make_shared<StoredBatch>();
    batch->next_offset = end;
    auto chunks =
        database.query("SELECT end_offset, records FROM chunks WHERE partition = ? AND end_offset > ? ORDER BY 1",
                       partition_id_, next_offset_);
    while (chunks.step()) {
      batch->bytes += chunks.get_bytes(1);
      if (batch->bytes.size() >= target_batch_bytes || chunks.get_integer(0) - next_offset_ >= target_batch_offsets) {
        batch->next_offset = chunks.get_integer(0);
        break;
      }
    }
    return batch;
  }

  Store& store_;
  Watcher& watcher_;
  TopicPartition partition_;
  std::optional<std::int64_t> partition_id_;
  Offset next_offset_;
  Watcher::Handle watch_;
};

class StoreReader final : public Reader {
 public:
  StoreReader(Store& store, Watcher& watcher) : store_(store), watcher_(watcher) {}

  std::unique_ptr<Cursor> open(const TopicPartition& partition, Offset from, std::function<void()> on_ready) override {
    check_topic_name(partition.topic);
    return std::make_unique<StoreCursor>(store_, watcher_, partition, from, std::move(on_ready));
  }

 private:
  Store& store_;
  Watcher& watcher_;
};

}  // namespace

std::unique_ptr<Reader> make_reader(Store& store, Watcher& watcher) {
  return std::make_unique<StoreReader>(store, watcher);
}

}  // namespace layby::broker::embedded

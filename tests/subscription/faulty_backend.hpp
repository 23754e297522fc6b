#pragma once

#include <atomic>
#include <functional>

#include "broker/backend.hpp"
#include "broker/partition_health.hpp"
#include "layby/broker.hpp"

namespace layby::subscription {

/// A real broker, with hooks that can throw around each write.
class FaultyBackend final : public broker::Backend, public broker::PartitionHealth {
 public:
  using Hook = std::function<void(std::span<const Record>)>;
  using TopicPartition = broker::TopicPartition;

  explicit FaultyBackend(const Broker& real) : Backend(real.names()), real_(real.backend()) {}

  Hook before_commit = [](auto) {};
  Hook after_commit = [](auto) {};
  Hook before_append = [](auto) {};
  std::function<void()> before_mirror = [] {};
  std::function<void(const std::string&)> before_find_topic = [](const auto&) {};
  std::function<void(const TopicPartition&)> before_bounds = [](const auto&) {};
  std::function<void(broker::TopicSettings&)> after_topic_settings = [](auto&) {};
  std::function<broker::UnavailablePartitions(const std::string&)> get_unavailable_partitions;
  std::atomic<Duration> throttle_time{};

  std::optional<broker::UnavailablePartitions> find_unavailable_partitions(const std::string& topic) override {
    return get_unavailable_partitions ? std::optional{get_unavailable_partitions(topic)} : std::nullopt;
  }

  std::unique_ptr<broker::FencedWriter> acquire_epoch(const std::string& role,
                                                      const broker::AcquireEpochOptions& options) override {
    return std::make_unique<Writer>(*this, real_->acquire_epoch(role, options));
  }

  std::unique_ptr<broker::DryRunWriter> create_dry_run_writer(const std::string& role) override {
    return std::make_unique<DryRunWriter>(*this, real_->create_dry_run_writer(role));
  }

  [[nodiscard]] std::string get_address() const override { return real_->get_address(); }
  [[nodiscard]] Duration get_throttle_time() const override { return throttle_time; }
  bool create_topic(const broker::TopicSpec& spec) override { return real_->create_topic(spec); }
  void delete_topic(const std::string& name) override { real_->delete_topic(name); }
  std::optional<broker::TopicInfo> find_topic(const std::string& name) override {
    before_find_topic(name);
    return real_->find_topic(name);
  }
  broker::TopicSettings get_topic_settings(const std::string& name) override {
    broker::TopicSettings settings = real_->get_topic_settings(name);
    after_topic_settings(settings);
    return settings;
  }
  broker::Bounds get_bounds(const TopicPartition& partition, broker::Isolation isolation) override {
    before_bounds(partition);
    return real_->get_bounds(partition, isolation);
  }
  Offset find_offset_at_time(const TopicPartition& partition, Time time) override {
    return real_->find_offset_at_time(partition, time);
  }
  void delete_records_below(const TopicPartition& partition, Offset offset) override {
    real_->delete_records_below(partition, offset);
  }
  std::unique_ptr<broker::Reader> create_reader(const broker::ReaderOptions& options) override {
    return real_->create_reader(options);
  }
  std::vector<Offset> append(std::span<const Record> records) override {
    before_append(records);
    return real_->append(records);
  }
  std::optional<broker::Epoch> find_current_epoch(const std::string& role) override {
    return real_->find_current_epoch(role);
  }
  broker::GroupOffsets get_group_offsets(const std::string& group,
                                         std::span<const TopicPartition> partitions) override {
    return real_->get_group_offsets(group, partitions);
  }
  void commit_group_offsets(const std::string& group, const std::map<TopicPartition, Offset>& offsets,
                            const std::string& writer) override {
    before_mirror();
    real_->commit_group_offsets(group, offsets, writer);
  }
  int get_group_member_count(const std::string& group) override { return real_->get_group_member_count(group); }

 private:
  class Writer final : public broker::FencedWriter {
   public:
    Writer(FaultyBackend& backend, std::unique_ptr<broker::FencedWriter> real)
        : backend_(backend), real_(std::move(real)) {}

    [[nodiscard]] broker::Epoch get_epoch() const override { return real_->get_epoch(); }
    std::vector<Offset> commit(std::span<const Record> records) override {
      backend_.before_commit(records);
      auto offsets = real_->commit(records);
      backend_.after_commit(records);
      return offsets;
    }

   private:
    FaultyBackend& backend_;
    std::unique_ptr<broker::FencedWriter> real_;
  };

  /// Rejects what `before_commit` rejects.
  class DryRunWriter final : public broker::DryRunWriter {
   public:
    DryRunWriter(FaultyBackend& backend, std::unique_ptr<broker::DryRunWriter> real)
        : backend_(backend), real_(std::move(real)) {}

    std::optional<std::string> find_rejection_reason(std::span<const Record> records) override try {
      backend_.before_commit(records);
      return real_->find_rejection_reason(records);
    } catch (const RefusedError& error) {
      return error.what();
    }

   private:
    FaultyBackend& backend_;
    std::unique_ptr<broker::DryRunWriter> real_;
  };

  std::shared_ptr<broker::Backend> real_;
};

}  // namespace layby::subscription

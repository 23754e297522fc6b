#pragma once

#include "broker/inspector.hpp"
#include "broker/kafka/admin.hpp"

namespace layby::broker::kafka {

/// The read-only queries of the Kafka backend. It owns the Admin client that the backend uses.
class KafkaInspector : public Inspector {
 public:
  [[nodiscard]] std::string get_setting(const char* name) const final { return cluster_->get_settings().get(name); }
  std::size_t count_brokers() final { return admin_.list_brokers().size(); }
  std::vector<BrokerReport> inspect_brokers() final;
  std::vector<Access> get_access_results(std::span<const Grant> grants) final;
  TopicConfig get_topic_config(const std::string& name) final { return admin_.get_topic_config(name); }
  int get_replica_count(const std::string& topic) final { return admin_.inspect_topic(topic).replica_count; }
  void validate_create_topic(const TopicSpec& spec) final {
    admin_.request_creation(spec, Admin::CreationMode::validate_only);
  }
  std::optional<Transaction> find_latest_transaction(const std::string& role) final;

 protected:
  explicit KafkaInspector(std::shared_ptr<Cluster> cluster) : cluster_(std::move(cluster)), admin_(cluster_) {}

  [[nodiscard]] const std::shared_ptr<Cluster>& get_cluster() const { return cluster_; }
  Admin& get_admin() { return admin_; }

 private:
  void probe_access(std::span<const Grant> grants, std::span<Access> results);

  std::shared_ptr<Cluster> cluster_;
  Admin admin_;
};

}  // namespace layby::broker::kafka

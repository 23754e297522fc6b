#pragma once

#include <string>
#include <string_view>

/// Topic ids, which some brokers lack and gain in an upgrade.
///
/// A stored id that starts with `null_topic_id` marks a topic that was first read without an id. Its records keep the
/// delivery ids that they had then. Once the broker reports an id, that follows the null id.
namespace layby::core {

/// Kafka's all-zero UUID, which is the id of every topic on a broker without ids.
inline constexpr std::string_view null_topic_id = "AAAAAAAAAAAAAAAAAAAAAA";

/// Whether the topic's name, and not `stored_id`, identifies it in delivery ids.
constexpr bool is_identified_by_name(std::string_view stored_id) {
  return stored_id.empty() || stored_id.starts_with(null_topic_id);
}

/// False if the ids prove that the topic was deleted and created again, or if `stored_id` is empty. `current_id` may be
/// a stored id too.
constexpr bool is_same_topic(std::string_view stored_id, std::string_view current_id) {
  if (stored_id.empty()) return false;
  if (stored_id == null_topic_id || current_id == null_topic_id) return true;
  if (stored_id.starts_with(null_topic_id)) stored_id.remove_prefix(null_topic_id.size());
  if (current_id.starts_with(null_topic_id)) current_id.remove_prefix(null_topic_id.size());
  return stored_id == current_id;
}

/// Records `current_id` in a null `stored_id`, so that a later re-creation is detected. Returns whether it did.
inline bool adopt_topic_id(std::string& stored_id, std::string_view current_id) {
  if (stored_id != null_topic_id || current_id == null_topic_id) return false;
  stored_id += current_id;
  return true;
}

}  // namespace layby::core

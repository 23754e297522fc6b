#pragma once

#include <string>
#include <vector>

#include <prometheus/metric_family.h>

#include "http/message.hpp"
#include "layby/metrics.hpp"

namespace layby::http {

/// One response to a Prometheus scrape. Samples of one name may be added in any order among the others.
class Exposition {
 public:
  /// It starts with `layby_build_info`.
  Exposition();

  void add_counter(const std::string& name, const char* help, const Fields& labels, std::uint64_t value);
  template <class Number>
  void add_gauge(const std::string& name, const char* help, const Fields& labels, Number value) {
    add_metric(name, help, prometheus::MetricType::Gauge, labels).gauge.value = static_cast<double>(value);
  }
  void add_histogram(const std::string& name, const char* help, const Fields& labels, const LatencyHistogram& timings);

  [[nodiscard]] Response to_response() const;

 private:
  prometheus::ClientMetric& add_metric(const std::string& name, const char* help, prometheus::MetricType type,
                                       const Fields& labels);

  std::vector<prometheus::MetricFamily> families_;
};

/// Returns `labels` with `name`=`value` appended.
Fields append_label(Fields labels, std::string name, std::string value);

}  // namespace layby::http

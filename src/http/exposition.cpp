#include "http/exposition.hpp"

#include <algorithm>
#include <limits>

#include <prometheus/text_serializer.h>

namespace layby::http {

using prometheus::MetricType;

Exposition::Exposition() {
  add_gauge("layby_build_info", "Always 1; the label has the version.", {{"version", LAYBY_VERSION}}, 1);
}

void Exposition::add_counter(const std::string& name, const char* help, const Fields& labels, std::uint64_t value) {
  add_metric(name, help, MetricType::Counter, labels).counter.value = static_cast<double>(value);
}

void Exposition::add_histogram(const std::string& name, const char* help, const Fields& labels,
                               const LatencyHistogram& timings) {
  auto& histogram = add_metric(name, help, MetricType::Histogram, labels).histogram;
  histogram.sample_sum = timings.sum.count();
  for (std::size_t index = 0; index < timings.counts.size(); ++index) {
    histogram.sample_count += timings.counts[index];
    histogram.bucket.push_back({histogram.sample_count, index < LatencyHistogram::bounds.size()
                                                            ? LatencyHistogram::bounds[index]
                                                            : std::numeric_limits<double>::infinity()});
  }
}

prometheus::ClientMetric& Exposition::add_metric(const std::string& name, const char* help, MetricType type,
                                                 const Fields& labels) {
  auto family = std::ranges::find(families_, name, &prometheus::MetricFamily::name);
  if (family == families_.end()) family = families_.insert(family, {name, help, type, {}});
  prometheus::ClientMetric& metric = family->metric.emplace_back();
  for (const Field& label : labels) metric.label.push_back({label.name, label.value});
  return metric;
}

Response Exposition::to_response() const {
  return {.headers = {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}},
          .body = prometheus::TextSerializer{}.Serialize(families_)};
}

Fields append_label(Fields labels, std::string name, std::string value) {
  labels.push_back({std::move(name), std::move(value)});
  return labels;
}

}  // namespace layby::http

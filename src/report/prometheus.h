#pragma once

#include <string>
#include <utility>
#include <vector>

namespace ainic {

/// Prometheus's text format, as node_exporter's textfile collector reads it.
class Metrics {
public:
  using Labels = std::vector<std::pair<const char*, std::string>>;

  /// Begins the metric "ainic_NAME": a counter if the name ends in "_total", and else a gauge.
  void begin(std::string_view name, std::string_view help);

  /// A sample of the metric that was begun last.
  void add(const Labels& labels, double value);

  const std::string& text() const { return text_; }

private:
  std::string text_, name_, heading_;
};

}  // namespace ainic

#include "report/heat_map.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/html.h"

namespace ainic {
namespace {

using Level = HeatMap::Level;

constexpr std::size_t most_labelled_rows = 32, nodes_in_a_tile = 25;

const char* class_of(Level level) {
  constexpr const char* classes[] = {"", " class=\"idle\"", " class=\"unknown\"", " class=\"odd\"", " class=\"bad\""};
  return classes[static_cast<int>(level)];
}

Level worst_level(const HeatMap::Row* row) {
  return row->cells.empty() ? Level::good : std::ranges::max(row->cells, {}, &HeatMap::Cell::level).level;
}

std::string html_key(const HeatMap& map) {
  std::string html = "<p class=\"key\">";
  for (const auto& [level, meaning] : map.key) {
    html += fmt::format("<span><i{}></i>{}</span>", class_of(level), escape_html(meaning));
  }
  return html + "</p>\n";
}

std::string labelled_table(const HeatMap& map, const std::vector<const HeatMap::Row*>& rows) {
  std::string html = "<table class=\"rails\"><tr><th></th>";
  for (const auto& rail : map.rails) html += "<th>" + escape_html(rail) + "</th>";
  html += "</tr>\n";
  for (const auto* row : rows) {
    html += "<tr><th>" + escape_html(row->node) + "</th>";
    for (const auto& cell : row->cells) {
      html += fmt::format("<td{} title=\"{}\">{}</td>", class_of(cell.level), escape_html(cell.note),
                          escape_html(cell.label));
    }
    html += "</tr>\n";
  }
  return html + "</table>\n";
}

/// A node is a column and a rail is a line, so a bad node shows as a stroke down and a bad switch as one across.
std::string mosaic(const HeatMap& map) {
  std::string html = "<div class=\"map\">\n";
  for (std::size_t first = 0; first < map.rows.size(); first += nodes_in_a_tile) {
    const std::size_t end = std::min(first + nodes_in_a_tile, map.rows.size());
    html += fmt::format("<figure><figcaption>{} &ndash; {}</figcaption><div>", escape_html(map.rows[first].node),
                        escape_html(map.rows[end - 1].node));
    for (std::size_t node = first; node < end; ++node) {
      const auto& [name, cells] = map.rows[node];
      std::string notes = name, marks;
      for (std::size_t rail = 0; rail < cells.size(); ++rail) {
        if (!cells[rail].note.empty()) notes += "\n" + map.rails.at(rail) + ": " + cells[rail].note;
        marks += fmt::format("<i{}></i>", class_of(cells[rail].level));
      }
      html += fmt::format("<b title=\"{}\">{}</b>", escape_html(notes), marks);
    }
    html += "</div></figure>\n";
  }
  return html + "</div>\n";
}

}  // namespace

std::string html_heat_map(const HeatMap& map) {
  std::vector<const HeatMap::Row*> rows;
  rows.reserve(map.rows.size());
  for (const auto& row : map.rows) rows.push_back(&row);
  if (rows.size() <= most_labelled_rows) return html_key(map) + labelled_table(map, rows);

  std::string html = html_key(map) + mosaic(map);
  std::erase_if(rows, [](auto* row) { return worst_level(row) <= Level::idle; });
  if (rows.empty()) return html;
  std::ranges::stable_sort(rows, std::greater(), worst_level);
  const std::string share =
      rows.size() > most_labelled_rows ? fmt::format("The worst {} of the", most_labelled_rows) : "The";
  html += fmt::format(
      "<p class=\"key\">Each column above is a node, its rails from top to bottom. {} {} that stand out:</p>\n", share,
      count_of(rows.size(), "node"));
  rows.resize(std::min(rows.size(), most_labelled_rows));
  return html + labelled_table(map, rows);
}

}  // namespace ainic

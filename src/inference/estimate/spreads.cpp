#include <fmt/format.h>

#include <cmath>

#include "io/text_table.hpp"
#include "mixwell/summaries.hpp"

namespace mixwell {

std::string format_spreads(const Draws& draws, std::size_t max_rows) {
  std::vector<std::size_t> columns;
  std::size_t count = 0;
  for (std::size_t c = 0; c < draws.names.size(); ++c) {
    if (!draws.names[c].ends_with("__") && ++count <= max_rows) columns.push_back(c);
  }
  std::vector<io::Row> rows{{"", "mean", "sd", "5%", "50%", "95%"}};
  for (const Summary& s : summarize_columns(draws, columns, 1)) {
    const double spread = s.q95 > s.q5 ? std::fmin(s.sd, s.q95 - s.q5) : s.sd;
    io::Row& row = rows.emplace_back(1, display_name(s));
    for (const double value : {s.mean, s.sd, s.q5, s.q50, s.q95}) {
      row.push_back(io::figure(value, spread));
    }
  }
  return align(rows) +
         (count > max_rows ? fmt::format("({} more are not shown)\n", count - max_rows) : "");
}

}  // namespace mixwell

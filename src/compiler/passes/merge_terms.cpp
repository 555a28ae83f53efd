#include <algorithm>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rows.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr double least_cost = 15;
constexpr std::size_t least_rows_per_kind = 4;

class TermMerger : public RowRewriter {
 public:
  using RowRewriter::RowRewriter;

 private:
  bool merge(Rows& rows, const Ids& all_columns, Id sum, Summand term) {
    const std::set<Id> slice = rows.slice(term.factors);
    double cost = 0;
    for (const Id id : slice) cost += rows.is_column(id) ? 0 : info(in[id].op).cost;
    const Ids columns = rows.columns_in(slice);
    // A term that reads every column is better merged with the whole row.
    if (cost < least_cost || columns.size() == all_columns.size()) return false;
    const Rows::Groups groups = rows.group_by(columns);
    const std::size_t kinds = groups.first_row.size();
    if (least_rows_per_kind * kinds > rows.size()) return false;
    if (distinct_rows_ == 0) distinct_rows_ = rows.group_by(all_columns).first_row.size();
    if (distinct_rows_ < 2 * kinds) return false;

    Words weights(kinds);
    for (const std::size_t group : groups.of_row) weights[group].real += 1;
    out.loop(out.integer(static_cast<std::int64_t>(kinds)), [&](Id row) {
      copy_row(rows, slice, groups.first_row, row);
      const Id weight = reader.read(Type::Real, make_column(Type::Real, std::move(weights)), row);
      term.factors = mapped(term.factors);
      out.accumulate(mapped(sum), out.mul(emit_term(out, term), weight));
    });
    return true;
  }

  void rewrite_rows(Rows& rows) override {
    distinct_rows_ = 0;
    const Ids all_columns = rows.columns_in(rows.slice(rows.effects()));
    extract_terms(rows,
                  [&](Id sum, const Summand& term) { return merge(rows, all_columns, sum, term); });
  }

  std::size_t distinct_rows_ = 0;  // counted when a term first needs it
};

}  // namespace

Function merge_terms(const Function& function, const Context& /*context*/) {
  return Rewriter::deciding_once<TermMerger>(function);
}

}  // namespace mixwell::passes

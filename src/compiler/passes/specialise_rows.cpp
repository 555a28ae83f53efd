#include <algorithm>
#include <vector>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rows.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr std::size_t most_kinds = 8;
constexpr std::size_t most_nodes = 1500;
constexpr double most_row_steps = 12;
// Of an index that stops being consecutive once the rows are dealt out.
constexpr double dealt_index_cost = 40;
constexpr double least_skipped_cost = 12;

class RowSpecialiser : public RowRewriter {
 public:
  RowSpecialiser(const Function& source, int lanes) : RowRewriter(source), lanes_(lanes) {}

 private:
  // What would be lost by breaking up the order of the rows.
  [[nodiscard]] double disorder_cost(const Rows& rows, const std::set<Id>& slice) const {
    double cost = 0;
    for (const Id id : slice) {
      if (in[id].op != Op::Load || rows.is_column(id)) continue;
      const Linear index(in, in[id][1]);
      const auto is_row = [&](const Linear::Multiple& term) { return rows.is_on_path(term.id); };
      if (std::none_of(index.terms.begin(), index.terms.end(), is_row)) continue;
      cost += dealt_index_cost * expected_runs(in, id) /
              expected_runs(in, in.in(rows.region()).front());
    }
    return cost;
  }

  void rewrite_rows(Rows& rows) override {
    const std::set<Id> slice = rows.slice(rows.effects());
    Ids counts;
    Ids all_keys;
    double gain = 0;
    for (const Id id : slice) {
      const Node& node = in[id];
      if (!is_control(node.op) || node.op == Op::While || rows.is_on_path(id) ||
          !rows.is_column(node[0]) || !usage.contains(rows.nest(), node[0]) ||
          (node.op == Op::For && in[node[0]].range.high > most_row_steps)) {
        continue;
      }
      const double work = expected_cost(in, node.body) +
                          (node.op == Op::If ? expected_cost(in, node.otherwise) : 0);
      if (node.op == Op::If && work < 2 * least_skipped_cost) continue;
      gain += node.op == Op::For ? work * in[node[0]].range.high + least_skipped_cost : work / 2;
      all_keys.push_back(node[0]);
      if (node.op == Op::For) counts.push_back(node[0]);
    }
    if (gain <= disorder_cost(rows, slice)) return;
    if (!specialise(rows, slice, all_keys) && !counts.empty()) specialise(rows, slice, counts);
  }

  bool specialise(Rows& rows, const std::set<Id>& slice, const Ids& keys) {
    const Rows::Groups groups = rows.group_by(keys);
    const std::size_t kinds = groups.first_row.size();
    if (kinds > most_kinds || kinds * slice.size() > most_nodes || rows.size() < 2 * kinds * lanes_)
      return false;
    for (const std::vector<std::size_t>& origins : groups.members()) {
      out.loop(out.integer(std::ssize(origins)),
               [&](Id row) { copy_row(rows, slice, origins, row); });
      is_for_other_iterations = true;
    }
    is_for_other_iterations = false;
    for (const Id effect : rows.effects()) replace(effect, [] {});
    return true;
  }

  std::size_t lanes_;
};

}  // namespace

Function specialise_rows(const Function& function, const Context& context) {
  return Rewriter::deciding_once<RowSpecialiser>(function, context.lanes);
}

}  // namespace mixwell::passes

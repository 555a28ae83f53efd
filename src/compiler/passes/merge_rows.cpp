#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rows.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// For one round of lanes, in operations that all lanes do at once. A gather's cost includes the
// scatter of its adjoint, which stalls when neighbouring rows add to one element.
constexpr double gather_cost = 40;
constexpr double stall_cost = 120;
constexpr double loop_entry_cost = 30;
constexpr double run_key_cost = 12;

// New rows are a copy of their columns. So many are worth the memory only if they halve the work,
// which dealing them out does not.
constexpr std::size_t many_rows = 1 << 20;
// Weights cost a load and a product, and keep a sum of logs from becoming the log of a product.
constexpr double least_share_merged = 0.02;

// A device gives each row of the outer loop to one work item, and wants this many.
constexpr double rows_to_fill_a_device = 1 << 15;

constexpr std::size_t most_dealt_at_once = 16'384;
constexpr std::size_t dealt_block = 2048;

// How a column changes from one row to the next within a run.
enum class Motion : std::uint8_t { Fixed, Consecutive, Scattered };

// An order for the new rows, cut into runs that each become one inner loop.
struct Arrangement {
  std::vector<std::size_t> origins;
  std::vector<std::size_t> run_starts{0};

  [[nodiscard]] std::size_t run_end(std::size_t run) const {
    return run + 1 < run_starts.size() ? run_starts[run + 1] : origins.size();
  }

  [[nodiscard]] bool keeps_in_place(const Rows& rows) const {
    return origins.size() == rows.size() && std::ranges::is_sorted(origins);
  }

  // The share of neighbours in a run between which a column changes by exactly `step`.
  [[nodiscard]] double share_stepping(ColumnView column, std::uint64_t step) const {
    std::size_t stepping = 0;
    for (std::size_t run = 0; run < run_starts.size(); ++run) {
      for (std::size_t k = run_starts[run] + 1; k < run_end(run); ++k) {
        const std::uint64_t previous = column.values[origins[k - 1]].integer;
        stepping += previous + step == static_cast<std::uint64_t>(column.values[origins[k]].integer)
                        ? 1
                        : 0;
      }
    }
    const std::size_t pairs = origins.size() - run_starts.size();
    return stepping == pairs ? 1 : static_cast<double>(stepping) / static_cast<double>(pairs);
  }

  [[nodiscard]] Motion motion_of(ColumnView column, Type type) const {
    if (share_stepping(column, 0) == 1) return Motion::Fixed;
    return type == Type::Int && share_stepping(column, 1) == 1 ? Motion::Consecutive
                                                               : Motion::Scattered;
  }
};

class RowMerger : public RowRewriter {
 public:
  RowMerger(const Function& source, const Context& context)
      : RowRewriter(source), lanes_(context.lanes), is_for_device_(context.is_for_device) {}

 private:
  // The work of one row apart from its gathers, and how often it gathers by each column.
  struct Body {
    double cost = 2;
    std::map<Id, double> gathers;
  };

  [[nodiscard]] Body body_of(const Rows& rows, const std::set<Id>& slice, Id within) const {
    const double row_runs = expected_runs(in, in.in(rows.region()).front());
    Body body;
    for (const Id id : slice) {
      const Node& node = in[id];
      if (!usage.contains(within, id)) continue;
      const double runs = std::max(1.0, expected_runs(in, id) / row_runs);
      body.cost += runs * info(node.op).cost;
      if (node.op != Op::Load || rows.is_column(id)) continue;
      const Id index = node[1];
      if (rows.is_column(index)) {
        if (index == rows.nest() || usage.contains(rows.nest(), index)) body.gathers[index] += runs;
        continue;
      }
      for (const Linear::Multiple& term : Linear(in, index).terms) {
        if (rows.is_column(term.id)) body.gathers[term.id] += runs;
      }
    }
    return body;
  }

  [[nodiscard]] double cost_of(Rows& rows, const Body& body, const Arrangement& arrangement) const {
    double round = body.cost;
    double entry = loop_entry_cost;
    for (const auto& [index, count] : body.gathers) {
      const Motion motion = arrangement.motion_of(rows.column(index), Type::Int);
      if (motion == Motion::Fixed) entry += count * run_key_cost;
      if (motion != Motion::Scattered) continue;
      round +=
          count * (gather_cost + stall_cost * arrangement.share_stepping(rows.column(index), 0));
    }
    double cost = 0;
    for (std::size_t run = 0; run < arrangement.run_starts.size(); ++run) {
      const std::size_t length = arrangement.run_end(run) - arrangement.run_starts[run];
      cost += entry + round * std::ceil(static_cast<double>(length) / lanes_);
    }
    return cost;
  }

  [[nodiscard]] double present_cost(Rows& rows, const std::set<Id>& slice) const {
    const Id loop = *std::find_if(rows.path().rbegin(), rows.path().rend(),
                                  [&](Id id) { return in[id].op == Op::For; });
    const std::span indices = rows.column(loop).values;
    Arrangement present{std::vector<std::size_t>(rows.size())};
    std::iota(present.origins.begin(), present.origins.end(), 0);
    double rounds = 1;
    for (std::size_t row = 1; row < rows.size(); ++row) {
      const bool is_entry = indices[row].integer <= indices[row - 1].integer;
      if (is_entry) present.run_starts.push_back(row);
      rounds +=
          is_entry || indices[row].integer / lanes_ != indices[row - 1].integer / lanes_ ? 1 : 0;
    }
    // Under a branch, a round of lanes is paid for in full if any of its rows is there.
    const double waste =
        loop == rows.path().back() ? 1 : rounds * lanes_ / static_cast<double>(rows.size());
    return waste * cost_of(rows, body_of(rows, slice, loop), present);
  }

  // Runs in which one index is fixed, and the others count up if they can.
  static Arrangement in_runs(Rows& rows, const std::map<Id, Id>& keys, Id key,
                             std::vector<std::size_t> origins) {
    for (const auto& [base, index] : keys) {
      if (index != key) sort_by(rows.column(index), origins);
    }
    sort_by(rows.column(key), origins);
    Arrangement runs{std::move(origins)};
    const std::span values = rows.column(key).values;
    for (std::size_t k = 1; k < runs.origins.size(); ++k) {
      if (values[runs.origins[k]].integer != values[runs.origins[k - 1]].integer)
        runs.run_starts.push_back(k);
    }
    return runs;
  }

  // Each lane takes its rows from a stretch of its own, so that equal indices seldom meet. Many
  // rows are dealt a block at a time, so that each thread's part keeps to its own indices.
  [[nodiscard]] Arrangement dealt_out(const std::vector<std::size_t>& origins) const {
    const std::size_t block = origins.size() > most_dealt_at_once ? dealt_block : origins.size();
    Arrangement dealt;
    for (std::size_t start = 0; start < origins.size(); start += block) {
      const std::size_t count = std::min(block, origins.size() - start);
      const std::size_t stretch = count / lanes_ + 1;
      for (std::size_t first = 0; first < stretch; ++first) {
        for (std::size_t k = first; k < count; k += stretch)
          dealt.origins.push_back(origins[start + k]);
      }
    }
    return dealt;
  }

  // Where merging is not worthwhile, each row stands for itself, and `of_row` is empty.
  static Rows::Groups equal_rows(Rows& rows, const std::set<Id>& slice) {
    Rows::Groups groups = rows.group_by(rows.columns_in(slice));
    const auto merged = static_cast<double>(rows.size() - groups.first_row.size());
    if (merged < least_share_merged * static_cast<double>(rows.size())) {
      std::iota(groups.of_row.begin(), groups.of_row.end(), 0);
      return {{}, std::move(groups.of_row)};
    }
    return groups;
  }

  // By new row. Null if they are all one.
  static Column weights_of(const Rows::Groups& groups, const Arrangement& arrangement) {
    if (groups.of_row.empty()) return nullptr;
    Words weights(groups.of_row.size());
    for (const std::size_t group : groups.of_row) weights[groups.first_row[group]].real += 1;
    return pick({Type::Real, weights}, arrangement.origins);
  }

  // A device gains nothing from runs.
  [[nodiscard]] std::optional<Arrangement> flat_if_better(const Rows& rows,
                                                          const Rows::Groups& groups) const {
    const double outer = expected_count(in, rows.nest());
    const bool is_narrow = outer < std::min<double>(rows_to_fill_a_device, rows.size());
    if (!is_narrow && 2 * groups.first_row.size() > rows.size()) return std::nullopt;
    return Arrangement{groups.first_row};
  }

  std::optional<Arrangement> cheapest(Rows& rows, const std::set<Id>& slice,
                                      const Rows::Groups& groups) const {
    const Body body = body_of(rows, slice, rows.nest());

    const bool are_many = groups.first_row.size() > many_rows;
    const double present = present_cost(rows, slice);
    double least_cost = 0.9 * present;
    std::optional<Arrangement> best;
    const auto consider = [&](Arrangement candidate) {
      const double cost = cost_of(rows, body, candidate);
      if (cost >= least_cost) return;
      if (are_many && cost > present / 2 && !candidate.keeps_in_place(rows)) return;
      least_cost = cost;
      best = std::move(candidate);
    };
    const std::vector<std::size_t>& origins = groups.first_row;
    consider({origins});
    if (!body.gathers.empty() && !are_many) consider(dealt_out(origins));
    // Indices that differ by a constant sort alike.
    std::map<Id, Id> keys;
    for (const auto& [index, count] : body.gathers) {
      const Linear form(in, index);
      if (keys.size() < most_keys)
        keys.emplace(form.terms.size() == 1 ? form.terms[0].id : index, index);
    }
    for (const auto& [base, key] : keys) {
      if (!constant_step(rows.column(key))) consider(in_runs(rows, keys, key, origins));
    }
    return best;
  }

  void rewrite_rows(Rows& rows) override {
    const std::set<Id> slice = rows.slice(rows.effects());
    const Rows::Groups groups = equal_rows(rows, slice);
    const std::optional<Arrangement> best =
        is_for_device_ ? flat_if_better(rows, groups) : cheapest(rows, slice, groups);
    if (!best) return;
    emit(rows, slice, *best, weights_of(groups, *best));
    for (const Id effect : rows.effects()) replace(effect, [] {});
  }

  void emit(Rows& rows, const std::set<Id>& slice, const Arrangement& arrangement,
            const Column& weights) {
    Words starts;
    Words lengths;
    std::vector<std::size_t> first_origins;
    for (const std::size_t start : arrangement.run_starts) {
      lengths.push_back(
          {.integer = static_cast<std::int64_t>(arrangement.run_end(starts.size()) - start)});
      starts.push_back({.integer = static_cast<std::int64_t>(start)});
      first_origins.push_back(arrangement.origins[start]);
    }
    const bool is_nested = starts.size() > 1;
    const Id run = is_nested ? out.open(Op::For, out.integer(std::ssize(starts))) : out.integer(0);
    const Id start = reader.read(Type::Int, make_column(Type::Int, starts), run);
    const auto read_by_run = [&](Type type, ColumnView column) {
      return arrangement.motion_of(column, type) == Motion::Scattered
                 ? none
                 : reader.read(type, pick(column, first_origins), run);
    };
    const bool is_in_place = arrangement.keeps_in_place(rows);
    std::map<Id, Id> by_run;
    for (const Id id : rows.columns_in(slice))
      by_run[id] = read_by_run(in[id].type, rows.column(id));
    out.loop(reader.read(Type::Int, make_column(Type::Int, lengths), run), [&](Id step) {
      const Id row = out.add(start, step);
      weight_ = weights ? reader.read(Type::Real, weights, row) : out.real(1);
      nest_ = rows.nest();
      copy_row(rows, slice, [&](Id id) {
        const ColumnView column = rows.column(id);
        if (by_run[id] == none) {
          const auto place = is_in_place ? rows.place_in_table(id) : std::nullopt;
          if (!place) return reader.read(in[id].type, pick(column, arrangement.origins), row);
          return out.load(out.copy(in[in[id][0]], {}), out.add(row, out.integer(*place)));
        }
        return arrangement.motion_of(column, in[id].type) == Motion::Fixed
                   ? by_run[id]
                   : out.add(by_run[id], step);
      });
    });
    if (is_nested) out.close();
  }

  void copy_in_row(Id id) override {
    const Node& node = in[id];
    if (node.op != Op::Accumulate || usage.contains(nest_, node[0])) {
      copy(id);
      return;
    }
    const Id weight = in[node[0]].type == Type::Int ? out.apply(Op::ToInt, {weight_}) : weight_;
    out.accumulate(mapped(node[0]), mapped(node[1]), out.mul(mapped(node[2]), weight));
  }

  static constexpr std::size_t most_keys = 6;

  int lanes_;
  bool is_for_device_;
  Id nest_ = none;
  Id weight_ = none;
};

}  // namespace

Function merge_rows(const Function& function, const Context& context) {
  return Rewriter::deciding_once<RowMerger>(function, context);
}

}  // namespace mixwell::passes

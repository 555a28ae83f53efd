#include "compiler/passes/rows.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "compiler/passes/slice.hpp"

namespace mixwell::passes {

using namespace ir;

namespace {

// Whether a load that left the nest could overtake the check of its index.
bool relies_on_checks(const Function& function, Id nest) {
  const auto checks = [&](Id id) {
    return function[id].op == Op::Check && function[id].status() == Status::Fatal;
  };
  return function.any_inside(nest, checks) && function.any_inside(nest, [&](Id id) {
    const Node& node = function[id];
    return is_call(node.op) || (is_access(node.op) && !is_in_bounds(function, node[0], node[1]));
  });
}

bool is_effect(const Function& function, const Usage& usage, Id nest, Id id) {
  const Node& node = function[id];
  return node.op == Op::Check || (node.op == Op::Accumulate && !usage.contains(nest, node[0]));
}

}  // namespace

Column pick(ColumnView column, const std::vector<std::size_t>& rows) {
  Words picked(rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) picked[k] = column.values[rows[k]];
  return make_column(column.type, std::move(picked));
}

void sort_by(ColumnView key, std::vector<std::size_t>& rows) {
  const auto key_of = [&](std::size_t row) { return key.values[row].integer; };
  if (!std::ranges::is_sorted(rows, {}, key_of)) std::ranges::stable_sort(rows, {}, key_of);
}

std::vector<Rows> Rows::of_nest(const Function& function, const Usage& usage, Id nest) {
  const auto is_sum = [&](Id buffer) { return usage.is_only_accumulated_in(buffer, nest); };
  const bool only_adds =
      std::ranges::all_of(usage.outputs_of(nest), is_sum) &&
      !function.any_inside(nest, [&](Id id) { return acts_on_machine(function[id]); });
  std::vector<Rows> found;
  if (!only_adds || relies_on_checks(function, nest) || !function.integer(function[nest][0]))
    return found;
  if (auto rows = Rows(function, usage).inside(nest, function[nest].body)) rows->collect(found);
  return found;
}

std::optional<Rows> Rows::inside(Id control, RegionId region) {
  const Node& node = (*function_)[control];
  const std::span operand = column(node[0]).values;
  const auto runs = [&](std::size_t row) -> std::int64_t {
    const std::int64_t value = operand[row].integer;
    return node.op == Op::For ? std::max<std::int64_t>(value, 0)
                              : (value != 0) == (region == node.body);
  };
  double total = 0;
  for (std::size_t row = 0; row < size_; ++row) total += static_cast<double>(runs(row));
  if (total > affordable_rows && total > most_rows_for(*function_)) return std::nullopt;

  std::vector<std::size_t> origins;
  Words indices;
  origins.reserve(static_cast<std::size_t>(total));
  indices.reserve(origins.capacity());
  for (std::size_t row = 0; row < size_; ++row) {
    for (std::int64_t index = 0; index < runs(row); ++index) {
      origins.push_back(row);
      indices.push_back({.integer = index});
    }
  }
  Rows inner(*function_, *usage_);
  inner.path_ = path_;
  inner.path_.push_back(control);
  inner.region_ = region;
  inner.size_ = origins.size();
  for (const Id outer : path_) {
    if ((*function_)[outer].op == Op::For) inner.columns_[outer] = pick(column(outer), origins);
  }
  if (node.op == Op::For) inner.columns_[control] = make_column(Type::Int, std::move(indices));
  return inner;
}

void Rows::collect(std::vector<Rows>& found) {
  const Function& function = *function_;
  for (const Id id : function.in(region_)) {
    const Node& node = function[id];
    if (is_effect(function, *usage_, nest(), id)) effects_.push_back(id);
    Ids inner_effects;
    bool shares_buffers = false;
    function.walk_inside(id, [&](Id inner) {
      if (is_effect(function, *usage_, nest(), inner)) inner_effects.push_back(inner);
      for (const Id buffer : function[inner].operands) {
        shares_buffers =
            shares_buffers || (is_buffer(function[buffer].op) && usage_->contains(nest(), buffer) &&
                               !usage_->contains(id, buffer));
      }
    });
    if (inner_effects.empty()) continue;
    if (shares_buffers || node.op == Op::While || !is_column(node[0])) {
      effects_.insert(effects_.end(), inner_effects.begin(), inner_effects.end());
      continue;
    }
    if (auto rows = inside(id, node.body)) rows->collect(found);
    if (node.op != Op::If) continue;
    if (auto rows = inside(id, node.otherwise)) rows->collect(found);
  }
  if (!effects_.empty() && size_ > 0) found.push_back(std::move(*this));
}

bool Rows::is_on_path(Id id) const {
  return std::find(path_.begin(), path_.end(), id) != path_.end();
}

bool Rows::is_column(Id id) const {
  if (const auto known = is_column_.find(id); known != is_column_.end()) return known->second;
  const Node& node = (*function_)[id];
  bool is = false;
  if (node.op == Op::For) {
    is = is_on_path(id);
  } else if (node.op == Op::Load) {
    is = (*function_)[node[0]].op == Op::Table && is_column(node[1]);
  } else if (is_pure(node.op) && node.op != Op::External) {
    is = std::all_of(node.operands.begin(), node.operands.end(),
                     [&](Id operand) { return is_column(operand); });
  }
  return is_column_[id] = is;
}

ColumnView Rows::column(Id id) {
  // The columns of a data matrix are not copied.
  if (const std::optional<std::int64_t> place = place_in_table(id)) {
    const Node& load = (*function_)[id];
    return {load.type, std::span((*function_)[load[0]].get<Table>().values).subspan(*place, size_)};
  }
  Column& known = columns_[id];
  if (!known) known = compute(id);
  return view_of(known);
}

std::optional<std::int64_t> Rows::place_in_table(Id id) const {
  const Node& node = (*function_)[id];
  if (node.op != Op::Load || path_.size() != 1) return std::nullopt;
  const std::span values((*function_)[node[0]].get<Table>().values);
  const Linear index(*function_, node[1]);
  if (index.terms.size() != 1 || index.factor_of(nest()) != 1 || index.constant < 0 ||
      index.constant + size_ > values.size())
    return std::nullopt;
  return index.constant;
}

Column Rows::compute(Id id) {
  const Node& node = (*function_)[id];
  if (node.op == Op::Load) {
    const Words& table = (*function_)[node[0]].get<Table>().values;
    const std::span indices = column(node[1]).values;
    Words values(size_);
    for (std::size_t row = 0; row < size_; ++row) {
      // Under a branch that is not on the path, an index may be out of range.
      const auto index = static_cast<std::size_t>(indices[row].integer);
      if (index < table.size()) values[row] = table[index];
    }
    return make_column(node.type, std::move(values));
  }
  Words values(size_, node.op == Op::Constant ? node.value() : Word{});
  if (node.op != Op::Constant) {
    const std::span a = column(node[0]).values;
    const std::span b = column(node[node.operands.size() > 1 ? 1 : 0]).values;
    const std::span c = column(node.operands.back()).values;
    const Type type = (*function_)[node[0]].type;
    for (std::size_t row = 0; row < size_; ++row)
      values[row] = evaluate(node.op, type, a[row], b[row], c[row]);
  }
  return make_column(node.type, std::move(values));
}

std::set<Id> Rows::slice(const Ids& wanted) const {
  // A path loop is in the slice only if its index is used, not merely because it is around.
  std::set<Id> found = slice_of(*function_, *usage_, nest(), wanted,
                                [&](Id id) { return is_on_path(id) || is_column(id); });
  std::set<Id> used(wanted.begin(), wanted.end());
  for (const Id id : found) {
    if (is_on_path(id) || is_column(id)) continue;
    used.insert((*function_)[id].operands.begin(), (*function_)[id].operands.end());
  }
  std::erase_if(found, [&](Id id) { return is_on_path(id) && !used.contains(id); });
  return found;
}

Ids Rows::columns_in(const std::set<Id>& slice) const {
  Ids columns;
  std::copy_if(slice.begin(), slice.end(), std::back_inserter(columns),
               [&](Id id) { return is_column(id); });
  return columns;
}

std::vector<std::vector<std::size_t>> Rows::Groups::members() const {
  std::vector<std::vector<std::size_t>> rows(first_row.size());
  for (std::size_t row = 0; row < of_row.size(); ++row) rows[of_row[row]].push_back(row);
  return rows;
}

Rows::Groups Rows::group_by(const Ids& keys) {
  std::vector<const Word*> values;
  for (const Id key : keys) values.push_back(column(key).values.data());
  std::vector<std::size_t> hashes(size_);
  for (const Word* key : values) {
    for (std::size_t row = 0; row < size_; ++row) {
      const std::uint64_t mixed = (hashes[row] ^ key[row].integer) * 0x9e3779b97f4a7c15;
      hashes[row] = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
    }
  }
  const auto agree = [&](std::size_t a, std::size_t b) {
    return std::ranges::all_of(values,
                               [&](const Word* key) { return key[a].integer == key[b].integer; });
  };
  // Open addressing; an entry is a group's number plus one.
  const int bits = std::bit_width(size_ + size_ / 2);
  std::vector<std::uint32_t> entries(std::size_t{1} << bits);
  // Each row's group takes the place of its hash.
  Groups groups{std::move(hashes), {}};
  groups.first_row.reserve(size_);
  for (std::size_t row = 0; row < size_; ++row) {
    std::size_t place = groups.of_row[row] >> (64 - bits);
    while (entries[place] != 0 && !agree(groups.first_row[entries[place] - 1], row)) {
      place = (place + 1) % entries.size();
    }
    if (entries[place] == 0) {
      groups.first_row.push_back(row);
      entries[place] = groups.first_row.size();
    }
    groups.of_row[row] = entries[place] - 1;
  }
  return groups;
}

void RowRewriter::copy_row(const Rows& rows, const std::set<Id>& slice,
                           const std::function<Id(Id)>& read) {
  for (const Id id : rows.columns_in(slice)) map(id, read(id));
  copied_rows_ = &rows;
  copied_slice_ = &slice;
  visit(rows.nest());
  copied_rows_ = nullptr;
}

void RowRewriter::copy_row(Rows& rows, const std::set<Id>& slice,
                           const std::vector<std::size_t>& origins, Id row) {
  copy_row(rows, slice,
           [&](Id id) { return reader.read(in[id].type, pick(rows.column(id), origins), row); });
}

void RowRewriter::extract_terms(const Rows& rows,
                                const std::function<bool(Id, const Summand&)>& take) {
  for (const Id effect : rows.effects()) {
    if (!adds_to_sum(in, effect) || in[effect].region != rows.region()) continue;
    const Id sum = in[effect][0];
    std::vector<Summand> rest = terms_of(in, usage, in[effect][2]);
    if (std::erase_if(rest, [&](const Summand& term) { return take(sum, term); }) == 0) continue;
    replace(effect, [this, sum, rest]() mutable {
      for (Summand& term : rest) term.factors = mapped(term.factors);
      out.accumulate(mapped(sum), emit_sum(out, rest));
    });
  }
}

void RowRewriter::visit(Id id) {
  const Node& node = in[id];
  if (copied_rows_ != nullptr) {
    if (copied_rows_->is_on_path(id)) {
      const bool is_in_body =
          in.ancestor_in(node.body, in.in(copied_rows_->region()).front()) != none;
      visit_region(is_in_body ? node.body : node.otherwise);
    } else if (copied_slice_->contains(id) && !copied_rows_->is_column(id)) {
      copy_in_row(id);
    }
    return;
  }
  if (const auto replacement = replaced_.find(id); replacement != replaced_.end()) {
    replacement->second();
    return;
  }
  if (node.op == Op::For && loop_depth_ == 0 && may_repeat_inside(id)) {
    for (Rows& rows : Rows::of_nest(in, usage, id)) rewrite_rows(rows);
  }
  loop_depth_ += is_loop(node.op) ? 1 : 0;
  copy(id);
  loop_depth_ -= is_loop(node.op) ? 1 : 0;
}

}  // namespace mixwell::passes

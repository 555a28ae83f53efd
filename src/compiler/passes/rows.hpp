#pragma once

// A nest of loops that only adds up is a table: each run of one of its regions is a row, and each
// value there that depends on data alone is a column. Passes may then reorder and combine rows.

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/columns.hpp"
#include "compiler/passes/terms.hpp"

namespace mixwell::passes {

class Rows {
 public:
  // The regions of a loop that have effects of their own and whose runs can be listed, if the loop
  // does nothing but add up and check.
  static std::vector<Rows> of_nest(const ir::Function& function, const ir::Usage& usage,
                                   ir::Id nest);

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] ir::Id nest() const { return path_.front(); }
  [[nodiscard]] ir::RegionId region() const { return region_; }
  // The control nodes from the nest down to the region.
  [[nodiscard]] const std::vector<ir::Id>& path() const { return path_; }
  [[nodiscard]] bool is_on_path(ir::Id id) const;
  // Its accumulations into outer buffers and its checks, including those under its dynamic control.
  [[nodiscard]] const ir::Ids& effects() const { return effects_; }

  // Whether a value is a function of the row and of data alone.
  [[nodiscard]] bool is_column(ir::Id id) const;
  ColumnView column(ir::Id id);
  // Where the column begins in the table that it loads, if it is a plain stretch of that.
  [[nodiscard]] std::optional<std::int64_t> place_in_table(ir::Id id) const;

  // What some nodes need, down to columns; and the columns among those.
  [[nodiscard]] std::set<ir::Id> slice(const ir::Ids& wanted) const;
  [[nodiscard]] ir::Ids columns_in(const std::set<ir::Id>& slice) const;

  // Rows that agree in all of the given columns, numbered in order of first appearance.
  struct Groups {
    std::vector<std::size_t> of_row;
    std::vector<std::size_t> first_row;

    [[nodiscard]] std::vector<std::vector<std::size_t>> members() const;
  };
  Groups group_by(const ir::Ids& keys);

 private:
  Rows(const ir::Function& function, const ir::Usage& usage)
      : function_(&function), usage_(&usage) {}

  [[nodiscard]] std::optional<Rows> inside(ir::Id control, ir::RegionId region);
  void collect(std::vector<Rows>& found);
  Column compute(ir::Id id);

  const ir::Function* function_;
  const ir::Usage* usage_;
  std::vector<ir::Id> path_;
  ir::RegionId region_ = ir::root;
  ir::Ids effects_;
  std::size_t size_ = 1;
  std::map<ir::Id, Column> columns_;
  mutable std::map<ir::Id, bool> is_column_;
};

Column pick(ColumnView column, const std::vector<std::size_t>& rows);

// Stable, by the bits of each row's value.
void sort_by(ColumnView key, std::vector<std::size_t>& rows);

// Rewrites the tables of each outermost loop.
class RowRewriter : public ir::Rewriter {
 public:
  explicit RowRewriter(const ir::Function& source) : Rewriter(source), usage(source), reader(out) {}

 protected:
  // May write loops of its own, ahead of the nest, and `replace` effects that they stand for.
  virtual void rewrite_rows(Rows& rows) = 0;
  // How to copy a node of the slice in a loop over new rows.
  virtual void copy_in_row(ir::Id id) { copy(id); }

  // Copies a slice for one new row, in which `read` gives each column's value.
  void copy_row(const Rows& rows, const std::set<ir::Id>& slice,
                const std::function<ir::Id(ir::Id)>& read);
  // The same, where `origins` gives the old row behind each new one.
  void copy_row(Rows& rows, const std::set<ir::Id>& slice, const std::vector<std::size_t>& origins,
                ir::Id row);
  // In place of an effect of the nest.
  void replace(ir::Id effect, std::function<void()> emit) { replaced_[effect] = std::move(emit); }

  // Offers each term that the rows add to a sum. Those that `take` accepts leave the nest.
  void extract_terms(const Rows& rows, const std::function<bool(ir::Id sum, const Summand&)>& take);

  ir::Usage usage;
  ColumnReader reader;

 private:
  void visit(ir::Id id) final;

  std::map<ir::Id, std::function<void()>> replaced_;
  const Rows* copied_rows_ = nullptr;
  const std::set<ir::Id>* copied_slice_ = nullptr;
  int loop_depth_ = 0;
};

}  // namespace mixwell::passes

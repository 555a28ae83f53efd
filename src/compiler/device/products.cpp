#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "compiler/device/costs.hpp"
#include "compiler/device/outline.hpp"
#include "compiler/device/prepare.hpp"
#include "compiler/ir/rewriter.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

// Each element of the result is cut into pieces, until there are this many rows.
constexpr std::int64_t wanted_product_rows = 1 << 17;
constexpr std::int64_t least_piece_terms = 8;
constexpr double work_for_each_term = 4;

struct Factor {
  Id buffer;
  std::int64_t offset, rows, columns;
  std::int64_t row_stride = 1;
  std::int64_t column_stride = rows;

  [[nodiscard]] Factor transposed() const {
    return {buffer, offset, columns, rows, column_stride, row_stride};
  }
  [[nodiscard]] Factor in(Id other) const { return {other, offset, rows, columns}; }
  [[nodiscard]] std::int64_t size() const { return rows * columns; }
};

class ProductExpander : public Rewriter {
 public:
  ProductExpander(const Function& source, bool is_forced)
      : Rewriter(source), usage_(source), is_forced_(is_forced) {}

 private:
  // The two factors and the result, if the node is a product that is worth a device.
  [[nodiscard]] std::vector<Factor> factors_of(Id id) const {
    if (!is_call(in[id].op) || !loops_between(in, none, id).empty()) return {};
    const std::string& name = in[id].get<runtime::Operation>().name();
    if (name != "multiply_kernel" && name != "transposed_multiply_kernel") return {};
    std::vector<Factor> factors;
    double moved = 0;
    for (const CallArray& array : call_arrays(in[id])) {
      const auto offset = in.integer(array.offset);
      const auto rows = in.integer(array.rows);
      const auto columns = in.integer(array.columns);
      if (!offset || rows <= 0 || columns <= 0) return {};
      factors.push_back({array.buffer, *offset, *rows, *columns});
      if (!array.is_output && in[array.buffer].op != Op::Table)
        moved += static_cast<double>(factors.back().size());
    }
    const double work =
        work_for_each_term * static_cast<double>(factors[0].size() * factors[1].columns);
    const bool pays = work >= std::max(least_work, work_for_each_word * moved);
    return pays || is_forced_ ? factors : std::vector<Factor>{};
  }

  // Whether a product fills this buffer before anything else touches it.
  [[nodiscard]] bool starts_as_product(Id buffer) const {
    if (in[buffer].op != Op::Alloc || usage_.users(buffer).empty()) return false;
    const Id first = usage_.users(buffer).front();
    const std::vector<Factor> factors = factors_of(first);
    return !factors.empty() && in[first].op == Op::Call && factors[2].buffer == buffer &&
           in[first].region == in[buffer].region && in.buffer_size(buffer) == factors[2].size();
  }

  Id element(const Factor& factor, Id row, Id column) {
    const Id position = out.add(out.mul(row, out.integer(factor.row_stride)),
                                out.mul(column, out.integer(factor.column_stride)));
    return out.load(mapped(factor.buffer), out.add(position, out.integer(factor.offset)));
  }

  // The quotient and the remainder.
  std::pair<Id, Id> divide(Id number, std::int64_t divisor) {
    if (divisor == 1) return {number, out.integer(0)};
    if (out[number].range.high < static_cast<double>(divisor)) return {out.integer(0), number};
    return {out.div(number, out.integer(divisor)),
            out.apply(Op::Mod, {number, out.integer(divisor)})};
  }

  // target += a * b. Neighbouring rows of the loop read neighbouring elements of a.
  void add_product(const Factor& target, const Factor& a, const Factor& b) {
    const std::int64_t terms = a.columns;
    const std::int64_t pieces = std::max<std::int64_t>(
        std::min(wanted_product_rows / target.size(), terms / least_piece_terms), 1);
    out.loop(out.integer(target.size() * pieces), [&](Id number) {
      const bool goes_down = a.row_stride == 1;
      auto [piece, place] = divide(number, goes_down ? target.size() : pieces);
      if (!goes_down) std::swap(piece, place);
      const auto [column, row] = divide(place, target.rows);
      const Id sum = out.slot(Type::Real);
      const Id count = divide(out.sub(out.integer(terms + pieces - 1), piece), pieces).first;
      const Id step = out.open(Op::For, count);
      const Id term = out.add(piece, out.mul(step, out.integer(pieces)));
      out.accumulate(sum, out.mul(element(a, row, term), element(b, term, column)));
      out.close();
      out.accumulate(mapped(target.buffer), out.add(place, out.integer(target.offset)),
                     out.load(sum));
    });
  }

  void expand(Id id, const Factor& a, const Factor& b, const Factor& c) {
    const bool is_transposed = in[id].get<runtime::Operation>().name() != "multiply_kernel";
    const Factor left = is_transposed ? a.transposed() : a;
    if (in[id].op == Op::Call) {
      if (!starts_as_product(c.buffer) || usage_.users(c.buffer).front() != id) {
        out.loop(out.integer(c.size()), [&](Id k) {
          out.store(mapped(c.buffer), out.add(k, out.integer(c.offset)), out.real(0));
        });
      }
      return add_product(c, left, b);
    }
    const std::vector<CallArray> arrays = call_arrays(in[id]);
    const Factor slope = c.in(arrays[2].adjoint);
    if (const Id adjoint = arrays[0].adjoint; adjoint != none) {
      is_transposed ? add_product(a.in(adjoint), b, slope.transposed())
                    : add_product(a.in(adjoint), slope, b.transposed());
    }
    if (const Id adjoint = arrays[1].adjoint; adjoint != none)
      add_product(b.in(adjoint), left.transposed(), slope);
  }

  void visit(Id id) override {
    if (starts_as_product(id)) return map(id, out.alloc(Type::Real, mapped(in[id][0]), Fill::Zero));
    const std::vector<Factor> factors = factors_of(id);
    factors.empty() ? copy(id) : expand(id, factors[0], factors[1], factors[2]);
  }

  Usage usage_;
  bool is_forced_;
};

}  // namespace

Function expand_products(const Function& function, bool is_forced) {
  return ProductExpander(function, is_forced).rewrite();
}

}  // namespace mixwell::device

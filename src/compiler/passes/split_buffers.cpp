#include <algorithm>
#include <map>
#include <numeric>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/ir/usage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

constexpr std::size_t most_pieces = 64;

class BufferSplitter : public Rewriter {
 public:
  explicit BufferSplitter(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // Holds the elements `first`, `first + stride`, and so on.
  struct Piece {
    Id buffer;
    std::int64_t first, stride;
  };

  // Into its columns, if each access reaches only every so-many-th element.
  bool split_by_stride(Id buffer, std::int64_t size) {
    std::int64_t stride = 0;
    for (const Id access : usage_.users(buffer)) {
      for (const Linear::Multiple& term : Linear(in, in[access][1]).terms)
        stride = std::gcd(stride, term.factor);
    }
    if (stride <= 1 || std::cmp_greater(stride, most_pieces) || size % stride != 0) return false;
    std::map<std::int64_t, Id> columns;
    for (const Id access : usage_.users(buffer)) {
      const std::int64_t first = (Linear(in, in[access][1]).constant % stride + stride) % stride;
      Id& column = columns[first];
      if (column == none) column = out.copy(in[buffer], {out.integer(size / stride)});
      pieces_[access] = {column, first, stride};
    }
    return true;
  }

  // Into stretches that no one access crosses.
  bool split_by_range(Id buffer) {
    Ids accesses = usage_.users(buffer);
    const auto range = [&](Id access) { return in[in[access][1]].range; };
    std::sort(accesses.begin(), accesses.end(),
              [&](Id a, Id b) { return range(a).low < range(b).low; });
    std::vector<std::pair<Range, Ids>> stretches;
    for (const Id access : accesses) {
      if (!is_in_bounds(in, buffer, in[access][1])) return false;
      if (stretches.empty() || range(access).low > stretches.back().first.high)
        stretches.push_back({range(access), {}});
      stretches.back().first.high = std::max(stretches.back().first.high, range(access).high);
      stretches.back().second.push_back(access);
    }
    if (stretches.size() < 2 || stretches.size() > most_pieces) return false;
    for (const auto& [span, members] : stretches) {
      const Id piece =
          out.copy(in[buffer], {out.integer(static_cast<std::int64_t>(span.high - span.low) + 1)});
      for (const Id access : members)
        pieces_[access] = {piece, static_cast<std::int64_t>(span.low), 1};
    }
    return true;
  }

  bool split(Id buffer) {
    const std::int64_t size = in.buffer_size(buffer).value_or(0);
    const Ids& users = usage_.users(buffer);
    return size > 1 &&
           std::all_of(users.begin(), users.end(), [&](Id id) { return is_access(in[id].op); }) &&
           (split_by_stride(buffer, size) || split_by_range(buffer));
  }

  void visit(Id id) override {
    if (in[id].op == Op::Alloc && split(id)) return;
    const auto found = pieces_.find(id);
    if (found == pieces_.end()) {
      copy(id);
      return;
    }
    const Piece& piece = found->second;
    Linear index(in, in[id][1]);
    index.constant = (index.constant - piece.first) / piece.stride;
    for (Linear::Multiple& term : index.terms) term.factor /= piece.stride;
    copy_access(id, piece.buffer, mapped(index));
  }

  Usage usage_;
  std::map<Id, Piece> pieces_;  // by access
};

}  // namespace

Function split_buffers(const Function& function, const Context& /*context*/) {
  return BufferSplitter(function).rewrite();
}

}  // namespace mixwell::passes

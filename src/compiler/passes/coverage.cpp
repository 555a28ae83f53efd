#include "compiler/passes/coverage.hpp"

#include <algorithm>
#include <set>

#include "compiler/ir/linear.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

// Follows which elements of one buffer have certainly been written.
class WriteTracker {
 public:
  WriteTracker(const Function& function, const Usage& usage, Id buffer)
      : function_(function),
        usage_(usage),
        buffer_(buffer),
        size_(function.buffer_size(buffer).value_or(-1)) {}

  struct Written {
    bool is_whole = false;
    std::set<Id> indices;
  };

  // False at a read of an element that may not have been written.
  bool follow(RegionId region, Written& written) const {
    const std::vector<Id>& nodes = function_.in(region);
    if (nodes.empty()) return true;
    const Ids& users = usage_.users(buffer_);
    const auto first_after = [&](int place) {
      return std::partition_point(users.begin(), users.end(),
                                  [&](Id user) { return usage_.position(user) <= place; });
    };
    std::vector<Id> steps;
    for (auto user = first_after(usage_.position(nodes.front()) - 1),
              end = first_after(usage_.end(nodes.back()));
         user != end; user = first_after(usage_.end(steps.back()))) {
      steps.push_back(function_.ancestor_in(region, *user));
    }
    return std::all_of(steps.begin(), steps.end(),
                       [&](Id step) { return written.is_whole || follow_node(step, written); });
  }

 private:
  bool follow_node(Id id, Written& written) const {
    const Node& node = function_[id];
    if (node.op == Op::Store) {
      written.indices.insert(node[1]);
      const auto is_constant = [&](Id index) { return function_.integer(index).has_value(); };
      written.is_whole =
          std::ssize(written.indices) >= size_ &&
          std::count_if(written.indices.begin(), written.indices.end(), is_constant) == size_;
      return true;
    }
    if (node.op == Op::Load || node.op == Op::Accumulate) return written.indices.contains(node[1]);
    if (node.op == Op::Call) return follow_call(node, written);
    if (node.op != Op::For && node.op != Op::If) return false;

    Written inside = written;
    if (!follow(node.body, inside)) return false;
    if (node.op == Op::For) {
      written.is_whole = fills(id);
      return true;
    }
    if (!follow(node.otherwise, written)) return false;
    if (written.is_whole) {
      written = inside;
    } else if (!inside.is_whole) {
      std::erase_if(written.indices, [&](Id index) { return !inside.indices.contains(index); });
    }
    return true;
  }

  bool follow_call(const Node& call, Written& written) const {
    for (const CallArray& array : call_arrays(call)) {
      if (array.buffer != buffer_) continue;
      if (!array.is_output) return false;
      written.is_whole = function_.integer(array.rows).value_or(0) *
                             function_.integer(array.columns).value_or(0) ==
                         size_;
    }
    return true;
  }

  [[nodiscard]] bool fills(Id loop) const {
    return std::any_of(
        usage_.writers(buffer_).begin(), usage_.writers(buffer_).end(), [&](Id writer) {
          const Node& store = function_[writer];
          if (store.op != Op::Store || !usage_.contains(loop, writer)) return false;
          if (store[1] == loop) {
            return function_.parent(writer) == loop && function_[loop][0] == function_[buffer_][0];
          }
          const auto digits = digits_of(function_, store[1], loop, size_);
          return digits && function_.parent(writer) == digits->back().loop;
        });
  }

  const Function& function_;
  const Usage& usage_;
  Id buffer_;
  std::int64_t size_;
};

}  // namespace

std::optional<std::vector<Digit>> digits_of(const Function& function, Id index, Id outermost,
                                            std::int64_t size) {
  const Linear form(function, index);
  if (form.constant != 0 || form.terms.empty()) return std::nullopt;
  std::vector<Digit> digits;
  for (const auto& [loop, stride] : form.terms) {
    const bool is_next =
        digits.empty() ? loop == outermost : function.parent(loop) == digits.back().loop;
    if (function[loop].op != Op::For || !is_next) return std::nullopt;
    digits.push_back({loop, stride, function.integer(function[loop][0]).value_or(0)});
  }
  std::vector<Digit> by_stride = digits;
  std::sort(by_stride.begin(), by_stride.end(),
            [](const Digit& a, const Digit& b) { return a.stride < b.stride; });
  std::int64_t covered = 1;
  for (const Digit& digit : by_stride) {
    if (digit.stride != covered || __builtin_mul_overflow(covered, digit.count, &covered)) {
      return std::nullopt;
    }
  }
  return covered == size && size > 0 ? std::optional(digits) : std::nullopt;
}

bool is_written_before_read(const Function& function, const Usage& usage, Id buffer,
                            RegionId region) {
  WriteTracker::Written written;
  return WriteTracker(function, usage, buffer).follow(region, written);
}

}  // namespace mixwell::passes

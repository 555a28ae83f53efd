#include "compiler/passes/streaming.hpp"

#include <algorithm>
#include <map>

#include "compiler/runtime/data_products.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

bool is_transposed_product(const Node& call) {
  return call.get<runtime::Operation>().name() == "transposed_multiply_kernel";
}

bool is_data_times_vector(const Function& function, const Node& node) {
  if (!is_call(node.op) ||
      (node.get<runtime::Operation>().name() != "multiply_kernel" && !is_transposed_product(node)))
    return false;
  const std::vector<CallArray> arrays = call_arrays(node);
  return function[arrays[0].buffer].op == Op::Table && function.integer(arrays[1].columns) == 1;
}

std::int64_t known_size(const Function& function, const CallArray& array) {
  return function.integer(array.rows).value_or(0) * function.integer(array.columns).value_or(0);
}

Id reverse_of_product(const Function& function, const Usage& usage, Id call) {
  const Id result = call_arrays(function[call])[2].buffer;
  const auto undoes = [&](Id id) {
    return function[id].op == Op::CallReverse && function[id].region == function[call].region &&
           is_data_times_vector(function, function[id]) &&
           call_arrays(function[id])[2].buffer == result;
  };
  const Ids& users = usage.users(result);
  const auto found = std::ranges::find_if(users, undoes);
  return found == users.end() ? none : *found;
}

bool can_join(const Function& function, const Usage& usage, Id call, Id loop, Id reverse) {
  const std::vector<CallArray> arrays = call_arrays(function[reverse]);
  const CallArray &factor = arrays[1], &result = arrays[2];
  // From `first` to `last`, only the loop's own iteration touches each element.
  const auto keeps_to_rows = [&](Id buffer, int first, int last) {
    return std::ranges::all_of(usage.users(buffer), [&](Id user) {
      if (usage.position(user) <= first || usage.position(user) >= last) return true;
      return is_access(function[user].op) && function[user][1] == loop;
    });
  };
  return usage.position(reverse) > usage.end(loop) && factor.adjoint != none &&
         result.adjoint != none && function.integer(result.offset) == 0 &&
         result.rows == function[loop][0] && usage.writers(result.buffer).size() == 1 &&
         usage.is_written_in(result.adjoint, loop) &&
         !usage.is_written_between(factor.buffer, usage.position(call), usage.end(loop)) &&
         keeps_to_rows(result.buffer, usage.position(call), usage.end(loop) + 1) &&
         keeps_to_rows(result.adjoint, usage.position(loop), usage.position(reverse));
}

}  // namespace

std::vector<Partition::Product> products_to_join(const Function& function, const Usage& usage,
                                                 Id loop, std::int64_t least_size) {
  std::vector<Partition::Product> products;
  for (const Id id : function.in(function[loop].region)) {
    if (id == loop) break;
    if (function[id].op != Op::Call || !is_data_times_vector(function, function[id])) continue;
    const std::int64_t size = known_size(function, call_arrays(function[id])[0]);
    const Id reverse = size >= least_size ? reverse_of_product(function, usage, id) : none;
    if (reverse != none && can_join(function, usage, id, loop, reverse))
      products.push_back({id, reverse, size, is_transposed_product(function[id])});
  }
  return products;
}

double words_of_data(const Function& function, Id loop) {
  std::map<Id, double> loads;
  function.walk_inside(loop, [&](Id id) {
    if (function[id].op == Op::Load && function[function[id][0]].op == Op::Table)
      loads[function[id][0]] += expected_runs(function, id);
  });
  const double runs = std::max(1.0, expected_runs(function, loop));
  double words = 0;
  for (const auto& [table, count] : loads)
    words += std::min(count / runs, static_cast<double>(*function.buffer_size(table)));
  return words;
}

// A kernel on a large array of a chain's own outweighs the data, and chains do better to keep
// apart.
bool is_worth_sharing(const Function& function) {
  // For each coordinate, a sampler's step moves about so many words that no other chain needs.
  constexpr double own_words = 8;
  double words = 0, least_words = Partition::streamed_words;
  bool has_large_kernel = false;
  function.walk(root, [&](Id id) {
    const Node& node = function[id];
    if (node.op == Op::For) words = std::max(words, words_of_data(function, id));
    if (node.op == Op::Argument) {
      const auto size = static_cast<double>(function.buffer_size(id).value_or(0));
      least_words = std::max(least_words, own_words * size);
    }
    if (node.op != Op::Call) return;
    const std::vector<CallArray> arrays = call_arrays(node);
    if (is_data_times_vector(function, node)) {
      words = std::max(words, static_cast<double>(known_size(function, arrays[0])));
      return;
    }
    for (const CallArray& array : arrays) {
      has_large_kernel |= function[array.buffer].op != Op::Table &&
                          known_size(function, array) >= runtime::kLargeMatrix;
    }
  });
  return words >= least_words && !has_large_kernel;
}

}  // namespace mixwell::passes

#include "compiler/lower/repetition.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <type_traits>
#include <utility>

#include "base/archive.hpp"
#include "compiler/lang/editing.hpp"

namespace mixwell::lower {
namespace {

namespace expr = lang::expr;
namespace stmt = lang::stmt;

// Fewer copies compile quickly as they stand, where each can be simplified for its own numbers.
constexpr std::size_t least_count = 64;
// The search costs this many comparisons for each statement.
constexpr std::size_t longest_period = 32;

template <class... Kinds>
bool is_one_of(const auto& node) {
  return (std::holds_alternative<Kinds>(node) || ...);
}

// How many nodes spell a number such as `-2`, promoted or not; zero for any other expression.
int number_length(const lang::Expr& value) {
  if (value.type.form != lang::Form::Scalar || value.type.array_dims > 0 ||
      value.type.scalar == lang::Scalar::Complex)
    return 0;
  if (is_one_of<expr::Int, expr::Real>(value.node)) return 1;
  const lang::Expr* inner = nullptr;
  if (const auto* promoted = std::get_if<expr::Promote>(&value.node)) inner = promoted->value.get();
  if (const auto* call = std::get_if<expr::Call>(&value.node);
      call != nullptr && call->function->name == "minus" && lang::is_library(*call->function))
    inner = call->arguments[0].get();
  const int length = inner != nullptr ? number_length(*inner) : 0;
  return length > 0 ? length + 1 : 0;
}

// One statement, node by node, with its numbers taken out and its own variables renumbered.
class Outline {
 public:
  std::vector<const lang::Expr*> numbers;
  // It does nothing but add to the target, so it may change places with others that do the same.
  bool commutes = true;

  void add(const lang::Stmt& statement) {
    if (const auto* assign = std::get_if<stmt::Assign>(&statement.node)) {
      commutes = commutes && own_.contains(lang::root_of(*assign->place));
    } else if (!is_one_of<stmt::Declare, stmt::Increment, stmt::Scope, stmt::If, stmt::For>(
                   statement.node)) {
      commutes = false;
    }
    note(statement.node.index());
    std::visit([this](const auto& node) { describe(node); }, statement.node);
  }

  void add(const lang::Expr& value) {
    const lang::Function* function = lang::function_of(value);
    if (is_one_of<expr::Target>(value.node) || (function != nullptr && function->has_effects))
      commutes = false;
    if (unseen_ > 0) {
      --unseen_;
    } else if (const int length = number_length(value)) {
      note('#', value.type.scalar);
      numbers.push_back(&value);
      unseen_ = length - 1;
    } else {
      note(value.node.index(), value.type.form, value.type.scalar, value.type.array_dims);
      std::visit([this](const auto& node) { describe(node); }, value.node);
    }
  }

  // Makes it unlike any other.
  void set_apart() {
    note(this);
    commutes = false;
  }
  std::string text() { return std::move(text_).bytes(); }

 private:
  template <class... Parts>
  void note(Parts... parts) {
    const auto take = [this]<class Part>(Part part) {
      if constexpr (std::is_pointer_v<Part>) {
        note(reinterpret_cast<std::uintptr_t>(part));
      } else {
        text_(part);
      }
    };
    (take(parts), ...);
  }

  void declare(const lang::Variable* variable) {
    own_.emplace(variable, own_.size());
    note(lang::to_string(variable->type), variable->is_assigned);
  }

  // What a node holds beside its children, and how many of those it has.
  void describe(const expr::Name& name) {
    const auto own = own_.find(name.variable);
    own != own_.end() ? note(true, own->second) : note(false, name.variable);
  }
  void describe(const expr::Imaginary& number) { note(number.value); }
  void describe(const expr::String& string) { note(string.text); }
  void describe(const expr::FunctionName& name) { note(name.function); }
  void describe(const expr::Call& call) {
    note(call.function, call.broadcast, call.arguments.size());
  }
  void describe(const expr::Indexed& indexed) {
    note(indexed.indices.size());
    for (const lang::Index& index : indexed.indices) note(index.kind, !index.first, !index.last);
  }
  void describe(const expr::Member& member) { note(member.position); }
  void describe(const expr::List& list) { note(list.elements.size()); }
  void describe(const stmt::Declare& node) {
    declare(node.variable);
    note(!node.sizes, !node.initial);
  }
  void describe(const stmt::Increment& node) { note(node.kind); }
  void describe(const stmt::Scope& node) { note(node.body.size()); }
  void describe(const stmt::If& node) { note(node.if_true.size(), node.if_false.size()); }
  void describe(const stmt::For& node) {
    declare(node.index);
    note(node.body.size());
  }
  void describe(const stmt::While& node) { note(node.body.size()); }
  void describe(const stmt::Return& node) { note(!node.value); }
  void describe(const stmt::Print& node) { note(node.parts.size()); }
  void describe(const stmt::Check& node) { note(node.kind, !node.condition, node.parts.size()); }
  // The first two could belong to another loop, and the last is evaluated later than it stands.
  void describe(const stmt::Break& /*node*/) { set_apart(); }
  void describe(const stmt::Continue& /*node*/) { set_apart(); }
  void describe(const expr::Build& /*node*/) { set_apart(); }
  void describe(const auto& /*children_alone*/) {}

  base::Archive text_;
  std::map<const lang::Variable*, std::size_t> own_;
  int unseen_ = 0;
};

std::vector<Outline> outlines_of(const lang::Block& block) {
  std::vector<Outline> outlines(block.size());
  std::size_t begun = 0;
  lang::walk(
      block,
      [&](const lang::Stmt& statement) {
        if (begun < block.size() && &statement == &block[begun]) {
          // Later statements may use what it declares.
          if (is_one_of<stmt::Declare>(statement.node)) outlines[begun].set_apart();
          ++begun;
        }
        outlines[begun - 1].add(statement);
      },
      [&](const lang::Expr& value) { outlines[begun - 1].add(value); });
  return outlines;
}

class Finder {
 public:
  explicit Finder(const lang::Block& block) : block_(block), outlines_(outlines_of(block)) {
    std::unordered_map<std::string, std::size_t> known;
    for (Outline& outline : outlines_)
      kinds_.push_back(known.emplace(outline.text(), known.size()).first->second);
  }

  Repetitions find() && {
    // By kind, the statements so far of a stretch in which all commute.
    std::map<std::size_t, Places> scattered;
    const auto end_stretch = [&] {
      for (const auto& [kind, copies] : std::exchange(scattered, {})) add(1, copies);
    };
    for (std::size_t next = 0; next < block_.size();) {
      const std::size_t taken = add_run_from(next);
      if (taken == 0 && outlines_[next].commutes) {
        scattered[kinds_[next]].push_back(next);
      } else {
        end_stretch();
      }
      next += std::max<std::size_t>(taken, 1);
    }
    end_stretch();
    return std::move(found_);
  }

 private:
  using Places = std::vector<std::size_t>;

  // Copies that follow each other, with the shortest period. Returns how many statements they take.
  std::size_t add_run_from(std::size_t first) {
    for (std::size_t period = 1; period <= longest_period; ++period) {
      std::size_t end = first + period;
      while (end < kinds_.size() && kinds_[end] == kinds_[end - period]) ++end;
      if ((end - first) / period < least_count) continue;
      Places copies;
      for (std::size_t copy = first; copy + period <= end; copy += period) copies.push_back(copy);
      add(period, copies);
      return period * copies.size();
    }
    return 0;
  }

  void add(std::size_t period, const Places& copies) {
    if (copies.size() < least_count) return;
    for (const std::size_t copy : copies) found_[&block_[copy]].period = period;
    Repetition& repetition = found_[&block_[copies[0]]];
    repetition.count = copies.size();
    for (std::size_t line = 0; line < period; ++line) {
      for (std::size_t k = 0; k < outlines_[copies[0] + line].numbers.size(); ++k) {
        auto& column = repetition.numbers.emplace_back();
        for (const std::size_t copy : copies) column.push_back(outlines_[copy + line].numbers[k]);
      }
    }
  }

  const lang::Block& block_;
  std::vector<Outline> outlines_;
  // Equal for statements whose outlines are.
  std::vector<std::size_t> kinds_;
  Repetitions found_;
};

}  // namespace

Repetitions find_repetitions(const lang::Block& block) {
  return block.size() < least_count ? Repetitions{} : Finder(block).find();
}

}  // namespace mixwell::lower

#include <map>
#include <vector>

#include "compiler/ir/rewriter.hpp"
#include "compiler/passes/coverage.hpp"
#include "compiler/passes/passes.hpp"

namespace mixwell::passes {
namespace {

using namespace ir;

class Privatiser : public Rewriter {
 public:
  explicit Privatiser(const Function& source) : Rewriter(source), usage_(source) {}

 private:
  // The innermost loop around all of a buffer's uses whose iterations each start it afresh.
  [[nodiscard]] Id home_of(Id buffer) const {
    const Ids& users = usage_.users(buffer);
    for (Id around = in.parent(users.front()); around != none && !usage_.contains(around, buffer);
         around = in.parent(around)) {
      if (in[around].op == Op::For && usage_.contains(around, users.back()) &&
          is_written_before_read(in, usage_, buffer, in[around].body)) {
        return around;
      }
    }
    return none;
  }

  void visit(Id id) override {
    if (const Id home = in[id].op == Op::Alloc ? home_of(id) : none; home != none) {
      moved_[home].push_back(id);
    } else if (moved_.contains(id)) {
      open_copy(id);
      for (const Id buffer : moved_[id]) copy(buffer);
      visit_region(in[id].body);
      out.close();
    } else {
      copy(id);
    }
  }

  Usage usage_;
  std::map<Id, std::vector<Id>> moved_;
};

}  // namespace

Function privatise(const Function& function, const Context& /*context*/) {
  return Privatiser(function).rewrite();
}

}  // namespace mixwell::passes

#include "compiler/device/offload.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/device/selection.hpp"
#include "compiler/device/source.hpp"
#include "compiler/ir/rewriter.hpp"

namespace mixwell::device {
namespace {

using namespace ir;

// What some nodes do, as far as their order matters.
struct Effects {
  std::set<Id> uses, defines;
  std::set<Id> reads, writes, adds;
  // It prints, uses the tape, or may not end.
  bool acts = false;
  bool rejects = false;
  bool faults = false;
  // It may rely on an earlier check to stay within its buffers.
  bool is_guarded = false;

  void add(const Function& function, Id statement) {
    defines.insert(statement);
    add_node(function, function[statement]);
    function.walk_inside(statement, [&](Id id) { add_node(function, function[id]); });
  }

  [[nodiscard]] bool must_precede(const Effects& later) const {
    const auto meet = [](const std::set<Id>& some, const std::set<Id>& others) {
      return std::ranges::any_of(others, [&](Id id) { return some.contains(id); });
    };
    const bool checks = rejects || faults;
    return meet(defines, later.uses) || meet(writes, later.reads) || meet(writes, later.writes) ||
           meet(writes, later.adds) || meet(adds, later.reads) || meet(adds, later.writes) ||
           meet(reads, later.writes) || meet(reads, later.adds) ||
           ((checks || acts) && (later.acts || later.is_guarded)) ||
           ((faults || acts) && (later.rejects || later.faults));
  }

 private:
  void add_node(const Function& function, const Node& node) {
    uses.insert(node.operands.begin(), node.operands.end());
    for (const Id buffer : buffers_read(node)) reads.insert(buffer);
    for (const Id buffer : buffers_written(node))
      (node.op == Op::Accumulate ? adds : writes).insert(buffer);
    acts = acts || acts_on_machine(node.op) || is_call(node.op) || node.op == Op::While;
    if (node.op == Op::Check) (node.status() == Status::Fatal ? faults : rejects) = true;
    const bool has_count = node.op == Op::For || node.op == Op::Alloc;
    is_guarded = is_guarded || node.op == Op::Reserve || node.op == Op::External ||
                 (has_count && !function.integer(node[0])) ||
                 (is_access(node.op) && !is_in_bounds(function, node[0], node[1]));
  }
};

// A chosen loop waits for the others of its region. Each node after it is written at once, and so
// runs before the trip, or else is put off until after it.
class Offloader : public Rewriter {
 public:
  Offloader(const Function& source, bool is_forced)
      : Rewriter(source), usage_(source), selection_(select_loops(source, usage_, is_forced)) {}

  Offloaded run() {
    Offloaded made{rewrite(), std::move(trips_), {}};
    in.walk(root, [&](Id id) {
      if (selection_.places.contains(id)) made.places.push_back(selection_.places.at(id));
    });
    return made;
  }

 private:
  struct Waiting {
    std::vector<Outline> loops;
    std::vector<Id> put_off;
    Effects of_loops, of_put_off;
  };

  void visit(Id id) override {
    const RegionId region = in[id].region;
    const auto chosen = selection_.chosen.find(id);
    if (chosen == selection_.chosen.end() && !waiting_.contains(region)) return copy(id);
    Effects effects;
    effects.add(in, id);
    if (chosen != selection_.chosen.end()) {
      if (waiting_[region].of_put_off.must_precede(effects)) depart(region);
      waiting_[region].loops.push_back(chosen->second);
      waiting_[region].of_loops.add(in, id);
    } else if (Waiting& waiting = waiting_.at(region);
               waiting.of_loops.must_precede(effects) || waiting.of_put_off.must_precede(effects)) {
      waiting.put_off.push_back(id);
      waiting.of_put_off.add(in, id);
    } else {
      copy(id);
    }
    if (id == in.in(region).back()) depart(region);
  }

  void depart(RegionId region) {
    const Waiting waiting = std::move(waiting_.extract(region).mapped());
    call(plan_trip(in, usage_, waiting.loops), waiting.of_loops);
    for (const Outline& outline : waiting.loops)
      selection_.places.at(outline.loop).trip = static_cast<int>(trips_.size());
    for (const Id id : waiting.put_off) copy(id);
  }

  CallArray stretch(Id buffer, Span elements) {
    return {buffer, out.integer(elements.begin), out.integer(elements.size()), out.integer(1)};
  }
  CallArray new_array(Type type, std::int64_t size) {
    return stretch(out.alloc(type, out.integer(size), Fill::Nothing), {0, size});
  }

  std::vector<CallArray> inputs_of(const TripPlan& plan) {
    std::vector<CallArray> arrays;
    for (const auto* scalars : {&plan.reals, &plan.integers}) {
      if (scalars->empty()) continue;
      arrays.push_back(
          new_array(scalars == &plan.reals ? Type::Real : Type::Int, std::ssize(*scalars)));
      for (std::int64_t k = 0; k < std::ssize(*scalars); ++k) {
        const Id value = mapped((*scalars)[k]);
        out.store(arrays.back().buffer, out.integer(k),
                  out[value].type == Type::Bool ? out.as_int(value) : value);
      }
    }
    for (const Place& place : plan.places) {
      if (place.goes_out) arrays.push_back(stretch(mapped(place.buffer), place.elements));
    }
    return arrays;
  }

  void take_back(const Place& place, Id returned) {
    const auto take = [&](Id k) {
      const Id element = out.add(k, out.integer(place.elements.begin));
      const Id value = out.load(returned, k);
      place.is_sum ? out.accumulate(mapped(place.buffer), element, value)
                   : out.store(mapped(place.buffer), element, value);
    };
    place.elements.size() == 1 ? take(out.integer(0))
                               : out.loop(out.integer(place.elements.size()), take);
  }

  void call(TripPlan plan, const Effects& effects) {
    std::vector<CallArray> arrays = inputs_of(plan);
    const std::size_t inputs = arrays.size();
    std::vector<std::pair<Place, Id>> returns;
    const auto await_those = [&](bool went_out) {
      for (const Place& place : plan.places) {
        if (!place.comes_back || place.goes_out != went_out) continue;
        arrays.push_back(new_array(in[place.buffer].type, place.elements.size()));
        returns.emplace_back(place, arrays.back().buffer);
      }
    };
    await_those(true);
    const Id failures = arrays.emplace_back(new_array(Type::Real, 2)).buffer;
    await_those(false);

    trips_.push_back(std::make_shared<Trip>(std::move(plan), arrays.size() - inputs));
    out.append({.op = Op::Call,
                .operands = call_operands(arrays),
                .payload = std::shared_ptr<const runtime::Operation>(trips_.back())});
    const auto require_none = [&](std::int64_t count, Status status) {
      out.check(out.equal(out.load(failures, out.integer(count)), out.real(0)), status);
    };
    if (effects.faults) require_none(1, Status::Fatal);
    if (effects.rejects) require_none(0, Status::Rejected);
    for (const auto& [place, returned] : returns) take_back(place, returned);
  }

  Usage usage_;
  Selection selection_;
  std::map<RegionId, Waiting> waiting_;
  std::vector<std::shared_ptr<Trip>> trips_;
};

}  // namespace

std::string Offloaded::source() const {
  std::string kernels;
  for (const auto& trip : trips) kernels += trip->source();
  return program_source(kernels);
}

void Offloaded::load(const std::shared_ptr<Device>& device) const {
  const Object program = device->program(source());
  for (const auto& trip : trips) trip->load(device, program);
}

Offloaded offload(const Function& function, bool is_forced) {
  return Offloader(function, is_forced).run();
}

}  // namespace mixwell::device

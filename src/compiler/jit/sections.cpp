// LLVM takes time quadratic in the length of a function. So a long region is cut into sections,
// each a function of its own, which pass their values on through the machine's fixed memory.

#include <llvm/IR/Module.h>

#include <tuple>
#include <utility>

#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

// In nodes. Up to the first, the square costs less than values in memory would.
constexpr int longest_whole_region = 4000;
constexpr int section_length = 500;

}  // namespace

bool Emitter::is_long(ir::RegionId region) const {
  const std::vector<Id>& nodes = function_.in(region);
  return lanes_ == 1 && part_.loop == ir::none && !nodes.empty() &&
         usage_.end(nodes.back()) - usage_.position(nodes.front()) > longest_whole_region;
}

std::vector<llvm::Value**> Emitter::handles_of(const std::set<Id>& ids) {
  std::vector<Value**> handles;
  for (const Id id : ids) {
    if (!ir::is_buffer(function_[id].op)) {
      handles.push_back(&values_[id]);
      continue;
    }
    Buffer& buffer = buffers_[id];
    handles.insert(handles.end(), {&buffer.address, &buffer.address_slot, &buffer.size_slot});
  }
  std::erase_if(handles,
                [](Value** held) { return *held == nullptr || llvm::isa<llvm::Constant>(*held); });
  return handles;
}

llvm::Value* Emitter::home_of(Value** handle) {
  const auto [home, is_new] = homes_.emplace(handle, plan_.fixed_words);
  if (is_new) ++plan_.fixed_words;
  return element(fixed_base_, integer(home->second));
}

void Emitter::emit_sections(ir::RegionId region) {
  std::vector<std::span<const Id>> sections;
  for (std::span<const Id> rest = function_.in(region); !rest.empty();) {
    std::size_t count = 1;
    while (count < rest.size() &&
           usage_.end(rest[count]) - usage_.position(rest[0]) < section_length)
      ++count;
    sections.push_back(rest.first(count));
    rest = rest.subspan(count);
  }
  std::vector<std::set<Id>> inputs;
  for (const std::span<const Id> section : sections) {
    inputs.push_back(usage_.taken_from_outside(section));
    passed_on_.insert(inputs.back().begin(), inputs.back().end());
  }

  std::vector<Value**> outer = handles_of(usage_.taken_from_outside(function_.in(region)));
  outer.insert(outer.end(), {&tape_top_, &tape_end_});
  for (Value** handle : outer) ir_.CreateStore(*handle, home_of(handle));
  for (std::size_t k = 0; k < sections.size(); ++k) emit_section(sections[k], inputs[k]);
}

void Emitter::emit_section(std::span<const Id> nodes, const std::set<Id>& inputs) {
  const auto caller = std::tuple(code_, machine_, blocks_, arguments_, fixed_base_, section_end_);
  llvm::BasicBlock* calling = ir_.GetInsertBlock();
  auto exits = std::exchange(exits_, {});
  begin_function(*code_->getParent(), "");
  llvm::Function* section = code_;
  section_end_ = usage_.end(nodes.back());

  std::vector<Value**> taken = handles_of(inputs);
  taken.insert(taken.end(), {&tape_top_, &tape_end_});
  std::vector<Value*> before;
  for (Value** handle : taken)
    before.push_back(std::exchange(*handle, ir_.CreateLoad((*handle)->getType(), home_of(handle))));
  for (const Id id : nodes) {
    emit_node(id);
    if (ir::is_control(function_[id].op) || !passed_on_.contains(id)) continue;
    for (Value** handle : handles_of({id})) ir_.CreateStore(*handle, home_of(handle));
  }
  ir_.CreateRet(ir_.getInt8(static_cast<std::uint8_t>(ir::Status::Done)));

  for (std::size_t k = 0; k < taken.size(); ++k) *taken[k] = before[k];
  std::tie(code_, machine_, blocks_, arguments_, fixed_base_, section_end_) = caller;
  exits_ = std::move(exits);
  ir_.SetInsertPoint(calling);
  leave_on_failure(ir_.CreateCall(section, {machine_, blocks_, arguments_}));
}

}  // namespace mixwell::jit

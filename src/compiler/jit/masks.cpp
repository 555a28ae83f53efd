// Loads and stores of the active lanes alone. For a processor that has no such instructions, LLVM
// would branch on each lane. Here inactive lanes go to a spare word instead.

#include "base/machine.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {

bool Emitter::must_imitate_masks() const {
  return !base::processor().has_masked_access && mask_ != nullptr &&
         !llvm::isa<llvm::Constant>(mask_);
}

llvm::Value* Emitter::addresses_or_spare(Value* address) {
  if (!address->getType()->isVectorTy()) address = element(address, lane_numbers());
  if (mask_ == nullptr) return address;
  return ir_.CreateSelect(mask_, address, ir_.CreateVectorSplat(lanes_, fixed_base_));
}

// Most masks are there for a loop's last round, and are full until then.
void Emitter::by_whole_or_lanes(Value* address, const std::function<void()>& whole,
                                const std::function<void(Value*)>& by_lanes) {
  if (address->getType()->isVectorTy()) return by_lanes(addresses_or_spare(address));
  either(any(ir_.CreateNot(mask_)), [&] { by_lanes(addresses_or_spare(address)); }, whole);
}

llvm::Value* Emitter::load_active(llvm::Type* type, Value* address) {
  // Inactive lanes read zero, since stray denormals are slow.
  Value* zero = llvm::Constant::getNullValue(type);
  const auto whole = [&] { return ir_.CreateAlignedLoad(type, address, word_alignment); };
  if (!must_imitate_masks()) {
    if (address->getType()->isVectorTy())
      return ir_.CreateMaskedGather(type, address, word_alignment, mask_, zero);
    if (mask_ == nullptr) return whole();
    return ir_.CreateMaskedLoad(type, address, word_alignment, mask_, zero);
  }
  Value* slot = stack(type);
  by_whole_or_lanes(
      address, [&] { ir_.CreateStore(whole(), slot); },
      [&](Value* addresses) {
        Value* gathered = ir_.CreateMaskedGather(type, addresses, word_alignment);
        ir_.CreateStore(ir_.CreateSelect(mask_, gathered, zero), slot);
      });
  return ir_.CreateLoad(type, slot);
}

void Emitter::store_active(Value* value, Value* address) {
  const auto whole = [&] { ir_.CreateAlignedStore(value, address, word_alignment); };
  if (must_imitate_masks()) {
    by_whole_or_lanes(address, whole, [&](Value* addresses) {
      ir_.CreateMaskedScatter(value, addresses, word_alignment);
    });
  } else if (address->getType()->isVectorTy()) {
    ir_.CreateMaskedScatter(value, address, word_alignment, mask_);
  } else if (mask_ != nullptr) {
    ir_.CreateMaskedStore(value, address, word_alignment, mask_);
  } else {
    whole();
  }
}

}  // namespace mixwell::jit

#include "compiler/jit/code_generator.hpp"

#include <llvm/ExecutionEngine/Orc/JITTargetMachineBuilder.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Pass.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/Transforms/Scalar.h>

#include <cstdlib>
#include <mutex>
#include <vector>

namespace mixwell::jit {
namespace {

// It would slow every compilation, so only the tests ask for it.
void verify(const llvm::Module& module) {
  static const bool is_wanted = std::getenv("MIXWELL_VERIFY") != nullptr;
  if (is_wanted && llvm::verifyModule(module, &llvm::errs()))
    throw std::logic_error("the emitter made a module that LLVM refuses");
}

// Selecting and scheduling instructions takes time quadratic in the length of a block.
void split_long_blocks(llvm::Module& module) {
  constexpr std::size_t longest = 1500;
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      std::size_t length = 0;
      const auto cut = llvm::find_if(block, [&](const llvm::Instruction& next) {
        return !llvm::isa<llvm::AllocaInst, llvm::PHINode>(next) && ++length > longest;
      });
      // A block whose address is taken is not joined to the last one again.
      if (cut != block.end()) llvm::BlockAddress::get(block.splitBasicBlock(cut));
    }
  }
}

std::unique_ptr<llvm::TargetMachine> host_machine() {
  auto host = expect_success(llvm::orc::JITTargetMachineBuilder::detectHost());
  host.setCodeGenOptLevel(llvm::CodeGenOptLevel::Less);
  host.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
  return expect_success(host.createTargetMachine());
}

// LLVM's description of the host, and its passes. One thread uses it at a time.
class CodeGenerator {
 public:
  CodeGenerator() {
    // The IR arrives optimised and in vector form. What remains is to put slots in registers.
    clean_up_.add(llvm::createSROAPass(false));
    clean_up_.add(llvm::createEarlyCSEPass());
    clean_up_.add(llvm::createCFGSimplificationPass());
    clean_up_.add(llvm::createDeadCodeEliminationPass());
    llvm::MCContext* unused = nullptr;
    if (machine_->addPassesToEmitMC(emit_, unused, stream_))
      throw std::runtime_error("LLVM cannot make machine code for this processor");
  }

  void describe_host(llvm::Module& module) const {
    module.setDataLayout(machine_->createDataLayout());
    module.setTargetTriple(machine_->getTargetTriple().str());
  }

  std::unique_ptr<llvm::MemoryBuffer> object_of(llvm::Module& module) {
    verify(module);
    clean_up_.run(module);
    split_long_blocks(module);
    object_.clear();
    emit_.run(module);
    return llvm::MemoryBuffer::getMemBufferCopy(stream_.str(), module.getName());
  }

 private:
  std::unique_ptr<llvm::TargetMachine> machine_ = host_machine();
  llvm::SmallVector<char, 0> object_;
  llvm::raw_svector_ostream stream_{object_};
  llvm::legacy::PassManager clean_up_, emit_;
};

// Making a generator takes longer than compiling a small function, so they are used again.
class IdleGenerators {
 public:
  std::unique_ptr<CodeGenerator> take() {
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      lock.unlock();
      return std::make_unique<CodeGenerator>();
    }
    std::unique_ptr<CodeGenerator> generator = std::move(idle_.back());
    idle_.pop_back();
    return generator;
  }

  void put_back(std::unique_ptr<CodeGenerator> generator) {
    const std::lock_guard lock(mutex_);
    idle_.push_back(std::move(generator));
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<CodeGenerator>> idle_;
};

}  // namespace

std::unique_ptr<llvm::MemoryBuffer> generate_code(const std::string& name,
                                                  const std::function<void(llvm::Module&)>& fill) {
  // Passes keep the memory that their largest function needed, so after such a one they are
  // dropped.
  constexpr unsigned most_instructions = 10'000;
  // It is never destroyed, since a model may outlive main.
  static auto* const idle = new IdleGenerators;

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module(name, context);
  std::unique_ptr<CodeGenerator> generator = idle->take();
  generator->describe_host(module);
  fill(module);
  const bool is_small = module.getInstructionCount() <= most_instructions;
  std::unique_ptr<llvm::MemoryBuffer> object = generator->object_of(module);
  if (is_small) idle->put_back(std::move(generator));
  return object;
}

}  // namespace mixwell::jit

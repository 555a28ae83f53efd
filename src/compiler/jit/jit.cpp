#include "compiler/jit/jit.hpp"

#include <llvm/ExecutionEngine/Orc/CompileUtils.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Pass.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Scalar.h>

#include <atomic>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/system.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

namespace orc = llvm::orc;

void expect_success(llvm::Error error) {
  if (error) throw std::runtime_error("LLVM failed: " + llvm::toString(std::move(error)));
}

template <class T>
T expect_success(llvm::Expected<T> result) {
  expect_success(result.takeError());
  return std::move(*result);
}

// Links and holds all compiled code. It is never destroyed, since a model may outlive main.
orc::LLJIT& linker() {
  static orc::LLJIT* const instance = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    return expect_success(orc::LLJITBuilder().setPlatformSetUp(orc::setUpInactivePlatform).create())
        .release();
  }();
  return *instance;
}

// It would slow every compilation, so only the tests ask for it.
void verify(const llvm::Module& module) {
  static const bool is_wanted = std::getenv("MIXWELL_VERIFY") != nullptr;
  if (is_wanted && llvm::verifyModule(module, &llvm::errs()))
    throw std::logic_error("the emitter made a module that LLVM refuses");
}

// The IR arrives optimised and in vector form. What remains is to put slots in registers.
void clean_up(llvm::Module& module) {
  llvm::legacy::PassManager passes;
  passes.add(llvm::createSROAPass(false));
  passes.add(llvm::createEarlyCSEPass());
  passes.add(llvm::createCFGSimplificationPass());
  passes.add(llvm::createDeadCodeEliminationPass());
  passes.run(module);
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

class Compiled : public ir::Executable {
 public:
  explicit Compiled(const ir::Function& function)
      : tracker_(linker().getMainJITDylib().createResourceTracker()) {
    static std::atomic<int> serial = 0;
    const std::string name = "mixwell_" + std::to_string(serial++);
    auto host = expect_success(orc::JITTargetMachineBuilder::detectHost());
    host.setCodeGenOptLevel(llvm::CodeGenOptLevel::Less);
    host.setCodeModel(llvm::CodeModel::Small).setRelocationModel(llvm::Reloc::PIC_);
    const auto machine = expect_success(host.createTargetMachine());

    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    llvm::Module module(name, context);
    module.setDataLayout(machine->createDataLayout());
    module.setTargetTriple(machine->getTargetTriple().str());
    plan_ = Emitter(function, module, name).emit();
    verify(module);
    clean_up(module);
    split_long_blocks(module);
    expect_success(
        linker().addObjectFile(tracker_, expect_success(orc::SimpleCompiler(*machine)(module))));
    entry_ = expect_success(linker().lookup(name)).toPtr<Entry>();

    for (const Node& node : function.nodes) {
      if (node.has_payload() && node.op != Op::Constant) payloads_.push_back(node.payload);
      if (node.op == Op::Table)
        table_words_ += static_cast<double>(node.get<ir::Table>().values.size());
    }
  }
  Compiled(const Compiled&) = delete;
  Compiled& operator=(const Compiled&) = delete;
  ~Compiled() override { llvm::consumeError(tracker_->remove()); }

  ir::Status run(runtime::Machine& machine, double* const* arguments) const override {
    if (machine.blocks.empty()) [[unlikely]]
      plan_.provide(machine);
    if (table_words_ >= ir::Partition::streamed_words && ++runs_ == runs_before_huge_pages)
      move_tables();
    return entry_(&machine, machine.blocks.data(), static_cast<const void*>(arguments));
  }

 private:
  // By then, small pages have cost about as much as the move will.
  static constexpr std::int64_t runs_before_huge_pages = 32;

  void move_tables() const {
    for (const ir::Payload& payload : payloads_) {
      if (const auto* table = std::get_if<std::shared_ptr<const ir::Table>>(&payload))
        base::prefer_huge_pages(std::as_bytes(std::span((*table)->values)));
    }
  }

  orc::ResourceTrackerSP tracker_;
  MemoryPlan plan_;
  Entry entry_ = nullptr;
  // The code holds their addresses.
  std::vector<ir::Payload> payloads_;
  double table_words_ = 0;
  mutable std::atomic<std::int64_t> runs_ = 0;
};

}  // namespace

std::unique_ptr<ir::Executable> compile(const ir::Function& function) {
  return std::make_unique<Compiled>(function);
}

}  // namespace mixwell::jit

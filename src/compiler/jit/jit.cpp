#include "compiler/jit/jit.hpp"

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/Host.h>

#include <atomic>
#include <cstdlib>
#include <string>
#include <utility>

#include "base/system.hpp"
#include "compiler/jit/code_generator.hpp"
#include "compiler/jit/emitter.hpp"

namespace mixwell::jit {
namespace {

namespace orc = llvm::orc;

// Links and holds all compiled code. It is never destroyed, since a model may outlive main.
orc::LLJIT& linker() {
  static orc::LLJIT* const instance = [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    // It compiles nothing, so it is spared the processor's features, which are slow to parse.
    orc::LLJITBuilder builder;
    builder.setJITTargetMachineBuilder(
        orc::JITTargetMachineBuilder(llvm::Triple(llvm::sys::getProcessTriple())));
    return expect_success(builder.setPlatformSetUp(orc::setUpInactivePlatform).create()).release();
  }();
  return *instance;
}

// For a disassembler or a profiler.
void keep_if_wanted(const llvm::MemoryBuffer& object, const std::string& name) {
  static const char* const folder = std::getenv("MIXWELL_OBJECTS");
  if (folder == nullptr) return;
  expect_success(llvm::writeToOutput(folder + ("/" + name) + ".o", [&](llvm::raw_ostream& file) {
    file << object.getBuffer();
    return llvm::Error::success();
  }));
}

class Compiled : public ir::Executable {
 public:
  Compiled(const ir::Function& function, bool rounds_as_interpreted)
      : tracker_(linker().getMainJITDylib().createResourceTracker()) {
    static std::atomic<int> serial = 0;
    const std::string name = "mixwell_" + std::to_string(serial++);
    auto object = generate_code(name, [&](llvm::Module& module) {
      Emitter emitter(function, module, name);
      if (rounds_as_interpreted) emitter.round_as_interpreted();
      plan_ = emitter.emit();
    });
    keep_if_wanted(*object, name);
    expect_success(linker().addObjectFile(tracker_, std::move(object)));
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
  static constexpr std::int64_t runs_before_huge_pages = 500;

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
  return std::make_unique<Compiled>(function, false);
}

std::unique_ptr<ir::Executable> compile_as_interpreted(ir::Function function) {
  for (ir::Node& node : function.nodes) node.lanes = 1;
  return std::make_unique<Compiled>(function, true);
}

}  // namespace mixwell::jit

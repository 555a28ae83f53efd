#pragma once

#include <llvm/IR/Module.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBuffer.h>

#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace mixwell::jit {

inline void expect_success(llvm::Error error) {
  if (error) throw std::runtime_error("LLVM failed: " + llvm::toString(std::move(error)));
}

template <class T>
T expect_success(llvm::Expected<T> result) {
  expect_success(result.takeError());
  return std::move(*result);
}

// An object file for the host, of the module that `fill` writes. Safe to call from several threads.
std::unique_ptr<llvm::MemoryBuffer> generate_code(const std::string& name,
                                                  const std::function<void(llvm::Module&)>& fill);

}  // namespace mixwell::jit

#pragma once

// Inline code for the functions that likelihoods spend their time in, on vectors of any width.
// Each is within about two units in the last place, and treats special values as the C library
// does.

#include <llvm/IR/IRBuilder.h>

namespace mixwell::jit {

// Applies a function of vectors of the given width to each such piece of wider ones.
llvm::Value* in_pieces(llvm::IRBuilder<>& ir, unsigned width, llvm::ArrayRef<llvm::Value*> operands,
                       llvm::function_ref<llvm::Value*(llvm::SmallVector<llvm::Value*>)> function);

llvm::Value* vector_exp(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* vector_log(llvm::IRBuilder<>& ir, llvm::Value* x);
llvm::Value* vector_log1p(llvm::IRBuilder<>& ir, llvm::Value* x);

}  // namespace mixwell::jit

#pragma once

// Code rounds as it is written, on every processor, except in the vector loops. On x86 only those
// are compiled for an instruction set that can fuse a product into a sum. Elsewhere the build
// forbids it, and this attribute allows it again. Clang has only a pragma, for the rest of the
// file.
#if defined(__x86_64__)
#define MIXWELL_FUSED
#elif defined(__clang__)
#define MIXWELL_FUSED
#pragma clang fp contract(fast)
#else
#define MIXWELL_FUSED [[gnu::optimize("fp-contract=fast"), gnu::flatten]]
#endif

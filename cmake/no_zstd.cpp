// LLVM refers to zstd for compressed sections, which compiled models never have. With these
// definitions a wheel need not hold that library.

#include <cstdlib>

extern "C" {
void ZSTD_CCtx_setParameter() { std::abort(); }
void ZSTD_compress2() { std::abort(); }
void ZSTD_compressBound() { std::abort(); }
void ZSTD_createCCtx() { std::abort(); }
void ZSTD_decompress() { std::abort(); }
void ZSTD_freeCCtx() { std::abort(); }
void ZSTD_getErrorName() { std::abort(); }
void ZSTD_isError() { std::abort(); }
}

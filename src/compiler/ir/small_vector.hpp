#pragma once

// GCC 12 warns wrongly of an over-read when Boost moves a small vector.
#pragma GCC diagnostic push
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wstringop-overread"
#endif
#include <boost/container/small_vector.hpp>
#pragma GCC diagnostic pop

namespace mixwell::ir {

template <class T, std::size_t inline_capacity>
using SmallVector = boost::container::small_vector<T, inline_capacity>;

}  // namespace mixwell::ir

// The OpenMP way to sort: the parallel mode of libstdc++.

#include <cstddef>
#include <cstdint>
#include <parallel/algorithm>

extern "C" void sort_u32(std::uint32_t *keys, std::size_t n) { __gnu_parallel::sort(keys, keys + n); }

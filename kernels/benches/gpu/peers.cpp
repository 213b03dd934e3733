// The host's side of peers.sycl. Each function queues its work on our queue, and returns 0 if it could.
#define SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
#include <sycl/sycl.hpp>

#include <iostream>

namespace ex = sycl::ext::oneapi::experimental;

namespace {

// Never destroyed, since SYCL may have shut down by then.
auto& kernels = *new std::vector<sycl::kernel>;
size_t compute_units;

template <class Call> int guard(Call call) {
  try {
    call();
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

sycl::nd_range<1> shape(size_t groups, size_t size) { return {groups * size, size}; }

}  // namespace

extern "C" {

int start(sycl::queue* queue, const char* source) {
  return guard([&] {
    auto text = ex::create_kernel_bundle_from_source(queue->get_context(), ex::source_language::sycl, source);
    auto& bundle = *new auto(ex::build(text));
    for (const char* name : {"triad_items", "triad_ranges", "dot_items", "dot_ranges"})
      kernels.push_back(bundle.ext_oneapi_get_kernel(name));
    compute_units = queue->get_device().get_info<sycl::info::device::max_compute_units>();
  });
}

int triad(sycl::queue* queue, int variant, float* a, const float* b, const float* c, float s, size_t n) {
  const auto range = variant == 0 ? shape((n + 1023) / 1024, 1024) : shape(compute_units, 1);
  return guard([&] { ex::nd_launch(*queue, range, kernels[variant], a, b, c, s, n); });
}

int dot(sycl::queue* queue, int variant, float* total, const float* x, const float* y, size_t n) {
  const auto range = variant == 0 ? shape(compute_units * 4, 16) : shape(compute_units, 1);
  return guard([&] {
    ex::memset(*queue, total, 0, sizeof *total);
    ex::nd_launch(*queue, range, kernels[2 + variant], total, x, y, n);
  });
}
}

// The functions of shim.h. Any C++17 compiler builds this: it holds no device code.
#define SYCL_DISABLE_FSYCL_SYCLHPP_WARNING
#define CL_TARGET_OPENCL_VERSION 300
#include "shim.h"

#include <sycl/sycl.hpp>
// After sycl.hpp, which it needs.
#include <sycl/backend/opencl.hpp>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <dlfcn.h>
#include <iterator>
#include <mutex>
#include <sstream>

namespace ex = sycl::ext::oneapi::experimental;
namespace info = sycl::info::device;
using Bytes = std::vector<std::byte>;

struct sycl_device {
  sycl::device device;
  std::string name, platform, driver_version;
  // Shared with every other library in the process that uses the default.
  sycl::context context() const { return device.get_platform().khr_get_default_context(); }
  bool is_opencl() const { return device.get_backend() == sycl::backend::opencl; }
};

struct sycl_event {
  const bool timed;
  std::mutex mutex{};
  sycl::event event{};
  // Set by a host task, on a device that cannot take a time stamp.
  std::shared_ptr<uint64_t> host_time{};
  sycl::event recorded() { return std::lock_guard{mutex}, event; }
};

struct sycl_kernel {
  sycl::kernel kernel;
  std::vector<uint8_t> sizes;
  bool local_memory;
};

namespace {

template <class Call> sycl_error guard(Call call) {
  static thread_local char message[16384];
  try {
    call();
    return nullptr;
  } catch (const std::exception &error) {
    std::snprintf(message, sizeof message, "%s", error.what());
    return message;
  } catch (...) {
    return "an unknown exception";
  }
}

sycl::queue &of(sycl_queue *queue) { return *reinterpret_cast<sycl::queue *>(queue); }

void give(const Bytes &bytes, sycl_sink sink, void *context) {
  sink(context, reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size());
}

auto with_options(const char *options) {
  std::istringstream words(options);
  return ex::properties{ex::build_options{std::vector<std::string>{std::istream_iterator<std::string>(words), {}}}};
}

// SYCL hands out the SPIR-V only of an image that is built, and building it twice would double a compilation.
struct Unbuilt : sycl::device_image<sycl::bundle_state::object> {
  explicit Unbuilt(const device_image &image) : device_image(image) {}
  using device_image_plain::ext_oneapi_get_backend_content_view_impl;
};

const char *native_options(const sycl_device *device) {
  // Intel's GPU compiler would otherwise address a buffer with 32 bits.
  if (!device->is_opencl()) return "-ze-fp32-correctly-rounded-divide-sqrt -ze-opt-greater-than-4GB-buffer-required";
  if (device->device.is_gpu()) return "-cl-fp32-correctly-rounded-divide-sqrt -cl-intel-greater-than-4GB-buffer-required";
  return "-cl-fp32-correctly-rounded-divide-sqrt";
}

std::string symbol(const sycl_signature *signature) { return std::string("__sycl_kernel_") + signature->name; }

sycl::kernel from_spirv(const sycl_device *device, const uint8_t *spirv, size_t size, const sycl_signature *signature) {
  const auto *start = reinterpret_cast<const std::byte *>(spirv);
  auto module = ex::create_kernel_bundle_from_source(device->context(), ex::source_language::spirv,
                                                     Bytes(start, start + size));
  auto built = ex::build(module, {device->device}, with_options(native_options(device)));
  return built.ext_oneapi_get_kernel(symbol(signature));
}

sycl_kernel *keep(sycl::kernel kernel, const sycl_signature *signature) {
  return new sycl_kernel{kernel, {signature->sizes, signature->sizes + signature->count}, signature->local_memory};
}

// SYCL has loaded OpenCL by now. Linking it would bring in a second copy.
void *opencl_function(const char *name) {
  static void *const library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD);
  void *function = library ? dlsym(library, name) : nullptr;
  return function ? function : throw std::runtime_error(std::string("OpenCL lacks ") + name);
}
#define OPENCL(name) reinterpret_cast<decltype(&name)>(opencl_function(#name))

void check(cl_int status) {
  if (status != CL_SUCCESS) throw std::runtime_error("OpenCL error " + std::to_string(status));
}

// The machine code of a program that was built for one of its context's devices.
Bytes opencl_binary(const sycl::kernel &kernel) {
  cl_program program;
  cl_uint count;
  check(OPENCL(clGetKernelInfo)(sycl::get_native<sycl::backend::opencl>(kernel), CL_KERNEL_PROGRAM,
                                sizeof program, &program, nullptr));
  const auto query = OPENCL(clGetProgramInfo);
  check(query(program, CL_PROGRAM_NUM_DEVICES, sizeof count, &count, nullptr));
  std::vector<size_t> sizes(count);
  check(query(program, CL_PROGRAM_BINARY_SIZES, count * sizeof(size_t), sizes.data(), nullptr));
  std::vector<Bytes> binaries(sizes.begin(), sizes.end());
  std::vector<std::byte *> outputs;
  for (Bytes &binary : binaries) outputs.push_back(binary.data());
  check(query(program, CL_PROGRAM_BINARIES, count * sizeof(void *), outputs.data(), nullptr));
  return binaries.at(std::max_element(sizes.begin(), sizes.end()) - sizes.begin());
}

sycl::kernel from_opencl_binary(const sycl_device *device, const uint8_t *binary, size_t size,
                                const sycl_signature *signature) {
  constexpr auto opencl = sycl::backend::opencl;
  const cl_device_id id = sycl::get_native<opencl>(device->device);
  cl_int status;
  const cl_program program = OPENCL(clCreateProgramWithBinary)(sycl::get_native<opencl>(device->context()), 1, &id,
                                                               &size, &binary, nullptr, &status);
  check(status);
  check(OPENCL(clBuildProgram)(program, 1, &id, native_options(device), nullptr, nullptr));
  const cl_kernel kernel = OPENCL(clCreateKernel)(program, symbol(signature).c_str(), &status);
  check(status);
  return sycl::make_kernel<opencl>(kernel, device->context());
}

template <class Word> void fill(sycl::queue &queue, void *to, const uint8_t *bytes, size_t count) {
  Word word;
  std::memcpy(&word, bytes, sizeof word);
  queue.fill(to, word, count);
}

}  // namespace

sycl_error sycl_devices(sycl_device *const **devices, size_t *count) {
  return guard([&] {
    static auto &all = *new std::vector<sycl_device *>;
    for (const sycl::device &device : sycl::device::get_devices())
      all.push_back(new sycl_device{device, device.get_info<info::name>(),
                                    device.get_platform().get_info<sycl::info::platform::name>(),
                                    device.get_info<info::driver_version>()});
    *devices = all.data();
    *count = all.size();
  });
}

sycl_error sycl_describe(const sycl_device *about, sycl_properties *out) {
  return guard([&] {
    sycl::device device = about->device;
    out->name = about->name.c_str();
    out->platform = about->platform.c_str();
    out->driver_version = about->driver_version.c_str();
    out->memory_bytes = device.get_info<info::global_mem_size>();
    out->local_bytes = device.get_info<info::local_mem_size>();
    out->max_work_group_size = device.get_info<info::max_work_group_size>();
    out->sub_group_sizes = 0;
    for (const size_t size : device.get_info<info::sub_group_sizes>()) out->sub_group_sizes |= size;
    // On Level Zero a wider fill is a kernel, which only a SYCL compiler could build.
    out->widest_fill = about->is_opencl() ? 8 : 1;
    out->vendor_id = device.get_info<info::vendor_id>();
    out->compute_units = device.get_info<info::max_compute_units>();
    out->is_cpu = device.is_cpu();
    out->has_f64 = device.has(sycl::aspect::fp64);
    out->has_device_memory = device.has(sycl::aspect::usm_device_allocations);
    out->has_shared_memory = device.has(sycl::aspect::usm_shared_allocations);
    out->can_compile = device.ext_oneapi_can_build(ex::source_language::sycl) &&
                       device.ext_oneapi_can_build(ex::source_language::spirv);
  });
}

sycl_error sycl_queue_new(sycl_device *device, sycl_queue **queue) {
  const auto rethrow = [](sycl::exception_list errors) {
    for (const std::exception_ptr &error : errors) std::rethrow_exception(error);
  };
  return guard([&] {
    *queue = reinterpret_cast<sycl_queue *>(
        new sycl::queue(device->context(), device->device, rethrow, sycl::property::queue::in_order{}));
  });
}

void sycl_queue_free(sycl_queue *queue) { delete &of(queue); }

sycl_error sycl_queue_wait(sycl_queue *queue) {
  return guard([&] { of(queue).wait_and_throw(); });
}

sycl_error sycl_host_task(sycl_queue *queue, void (*task)(void *), void *data) {
  return guard([&] { of(queue).submit([&](sycl::handler &handler) { handler.host_task([=] { task(data); }); }); });
}

sycl_error sycl_event_new(bool timed, sycl_event **event) {
  return guard([&] { *event = new sycl_event{timed}; });
}

void sycl_event_free(sycl_event *event) { delete event; }

sycl_error sycl_event_record(sycl_event *event, sycl_queue *queue) {
  return guard([&] {
    const std::lock_guard lock{event->mutex};
    if (!event->timed) {
      event->event = of(queue).ext_oneapi_submit_barrier();
    } else if (of(queue).get_device().has(sycl::aspect::ext_oneapi_queue_profiling_tag)) {
      event->event = ex::submit_profiling_tag(of(queue));
    } else {
      const auto time = event->host_time = std::make_shared<uint64_t>();
      const auto stamp = [time] {
        *time = std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
      };
      event->event = of(queue).submit([&](sycl::handler &handler) { handler.host_task(stamp); });
    }
  });
}

sycl_error sycl_event_query(sycl_event *event, bool *done) {
  return guard([&] {
    *done = event->recorded().get_info<sycl::info::event::command_execution_status>() ==
            sycl::info::event_command_status::complete;
  });
}

sycl_error sycl_event_wait(sycl_event *event) {
  return guard([&] { event->recorded().wait_and_throw(); });
}

sycl_error sycl_queue_wait_event(sycl_queue *queue, sycl_event *event) {
  return guard([&] { of(queue).ext_oneapi_submit_barrier({event->recorded()}); });
}

sycl_error sycl_event_nanoseconds(sycl_event *event, uint64_t *nanoseconds) {
  return guard([&] {
    const std::lock_guard lock{event->mutex};
    event->event.wait();
    *nanoseconds = event->host_time ? *event->host_time
                                    : event->event.get_profiling_info<sycl::info::event_profiling::command_end>();
  });
}

sycl_error sycl_allocate(sycl_device *device, sycl_memory kind, size_t bytes, size_t alignment, void **memory) {
  constexpr sycl::usm::alloc kinds[] = {sycl::usm::alloc::device, sycl::usm::alloc::host, sycl::usm::alloc::shared};
  return guard([&] { *memory = sycl::aligned_alloc(alignment, bytes, device->device, device->context(), kinds[kind]); });
}

sycl_error sycl_free(sycl_device *device, void *memory) {
  return guard([&] { sycl::free(memory, device->context()); });
}

sycl_error sycl_copy(sycl_queue *queue, void *to, const void *from, size_t bytes) {
  return guard([&] { ex::memcpy(of(queue), to, from, bytes); });
}

sycl_error sycl_copy_rows(sycl_queue *queue, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t rows) {
  const auto by_rows = [=](auto copy) {
    for (size_t row = 0; row < rows; row++)
      copy(static_cast<char *>(to) + row * to_pitch, static_cast<const char *>(from) + row * from_pitch, width);
  };
  return guard([&] {
    const auto on_host = [&](const void *address) {
      const auto kind = sycl::get_pointer_type(address, of(queue).get_context());
      return kind == sycl::usm::alloc::host || kind == sycl::usm::alloc::unknown;
    };
    const bool is_cpu = of(queue).get_device().is_cpu();
    // Within a device, SYCL's own pitched copy may be a kernel, which only a SYCL compiler could build.
    if (!is_cpu && (on_host(to) || on_host(from)))
      of(queue).ext_oneapi_memcpy2d(to, to_pitch, from, from_pitch, width, rows);
    else if (is_cpu && rows > 8)
      of(queue).submit([&](sycl::handler &handler) { handler.host_task([=] { by_rows(std::memcpy); }); });
    else
      by_rows([&](void *row, const void *source, size_t bytes) { ex::memcpy(of(queue), row, source, bytes); });
  });
}

sycl_error sycl_fill(sycl_queue *queue, void *to, const uint8_t *word, size_t size, size_t count) {
  if (size == 1) return guard([&] { ex::memset(of(queue), to, *word, count); });
  const auto of_size = size == 2 ? fill<uint16_t> : size == 4 ? fill<uint32_t> : fill<uint64_t>;
  return guard([&] { of_size(of(queue), to, word, count); });
}

sycl_error sycl_compile(sycl_device *device, const char *source, const char *options, sycl_sink sink, void *context) {
  return guard([&] {
    auto text = ex::create_kernel_bundle_from_source(device->context(), ex::source_language::sycl, source);
    for (const auto &image : ex::compile(text, {device->device}, with_options(options))) {
      const auto [start, end] = Unbuilt(image).ext_oneapi_get_backend_content_view_impl();
      give(Bytes(start, end), sink, context);
    }
  });
}

// Level Zero's driver keeps its own cache from SPIR-V to machine code. OpenCL's for CPUs does not.
sycl_error sycl_build(sycl_device *device, const uint8_t *spirv, size_t size, const sycl_signature *signature,
                      sycl_kernel **kernel, sycl_sink sink, void *context) {
  return guard([&] {
    const sycl::kernel built = from_spirv(device, spirv, size, signature);
    device->is_opencl() ? give(opencl_binary(built), sink, context) : sink(context, spirv, size);
    *kernel = keep(built, signature);
  });
}

sycl_error sycl_load(sycl_device *device, const uint8_t *image, size_t size, const sycl_signature *signature,
                     sycl_kernel **kernel) {
  const auto load = device->is_opencl() ? from_opencl_binary : from_spirv;
  return guard([&] { *kernel = keep(load(device, image, size, signature), signature); });
}

sycl_error sycl_launch(sycl_queue *queue, const sycl_kernel *kernel, size_t groups, size_t group_size,
                       size_t local_bytes, const uint64_t *args) {
  const auto commands = [&](sycl::handler &handler) {
    int index = 0;
    for (const uint8_t size : kernel->sizes) {
      if (size == 0)
        handler.set_arg(index, reinterpret_cast<void *>(args[index]));
      else
        handler.set_arg(index, ex::raw_kernel_arg(&args[index], size));
      index++;
    }
    if (kernel->local_memory) {
      // It cannot be empty, and `set_arg` knows it only as an lvalue.
      ex::work_group_memory<char[]> memory(std::max<size_t>(local_bytes, 16), handler);
      handler.set_arg(index, memory);
    }
    handler.parallel_for(sycl::nd_range<1>(groups * group_size, group_size), kernel->kernel);
  };
  return guard([&] { ex::submit(of(queue), commands); });
}

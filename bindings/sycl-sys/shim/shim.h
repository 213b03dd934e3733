/* A C interface to the parts of SYCL that alpaka-rs uses. Every function is thread-safe. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif

/** Null for success. Else a message, which lasts until this thread's next failure. */
typedef const char *sycl_error;

/** A device and its platform's default context. It is never freed. */
typedef struct sycl_device sycl_device;
/** An in-order `sycl::queue`. */
typedef struct sycl_queue sycl_queue;
/** A mark in a queue that can be recorded again and again. */
typedef struct sycl_event sycl_event;
/** A kernel that is ready to launch. It is never freed. */
typedef struct sycl_kernel sycl_kernel;

/** What a device is. The strings last as long as the process. */
typedef struct sycl_properties {
  const char *name, *platform, *driver_version;
  uint64_t memory_bytes, local_bytes, max_work_group_size;
  /** Bit `n` is set if a sub-group can have `2^n` work-items. */
  uint32_t sub_group_sizes;
  /** The largest word that `sycl_fill` takes, in bytes. */
  uint32_t widest_fill;
  uint32_t vendor_id, compute_units;
  bool is_cpu, has_f64, has_device_memory, has_shared_memory, can_compile;
} sycl_properties;

/** A kernel's name and parameters. */
typedef struct sycl_signature {
  const char *name;
  /** Each parameter's size in bytes, or 0 for a pointer. */
  const uint8_t *sizes;
  size_t count;
  /** Whether a `work_group_memory` parameter follows those. */
  bool local_memory;
} sycl_signature;

/** The kinds of unified shared memory. */
typedef enum sycl_memory { SYCL_DEVICE, SYCL_HOST, SYCL_SHARED } sycl_memory;

/** Receives bytes that last only for the call. */
typedef void (*sycl_sink)(void *context, const uint8_t *bytes, size_t size);

/** Lists every device. Call it once. */
sycl_error sycl_devices(sycl_device *const **devices, size_t *count);
sycl_error sycl_describe(const sycl_device *device, sycl_properties *properties);

sycl_error sycl_queue_new(sycl_device *device, sycl_queue **queue);
void sycl_queue_free(sycl_queue *queue);
sycl_error sycl_queue_wait(sycl_queue *queue);
sycl_error sycl_host_task(sycl_queue *queue, void (*task)(void *), void *data);

sycl_error sycl_event_new(bool timed, sycl_event **event);
void sycl_event_free(sycl_event *event);
sycl_error sycl_event_record(sycl_event *event, sycl_queue *queue);
sycl_error sycl_event_query(sycl_event *event, bool *done);
sycl_error sycl_event_wait(sycl_event *event);
sycl_error sycl_queue_wait_event(sycl_queue *queue, sycl_event *event);
/** When a timed event was reached, on a clock that all events of its device share. */
sycl_error sycl_event_nanoseconds(sycl_event *event, uint64_t *nanoseconds);

/** Gives null if the memory cannot be had. */
sycl_error sycl_allocate(sycl_device *device, sycl_memory kind, size_t bytes, size_t alignment, void **memory);
sycl_error sycl_free(sycl_device *device, void *memory);
sycl_error sycl_copy(sycl_queue *queue, void *to, const void *from, size_t bytes);
sycl_error sycl_copy_rows(sycl_queue *queue, void *to, size_t to_pitch, const void *from, size_t from_pitch,
                          size_t width, size_t rows);
/** `size` is a power of two up to `widest_fill`, and `to` a multiple of it. */
sycl_error sycl_fill(sycl_queue *queue, void *to, const uint8_t *word, size_t size, size_t count);

/** Compiles SYCL C++ to SPIR-V, with options that are separated by spaces. */
sycl_error sycl_compile(sycl_device *device, const char *source, const char *options, sycl_sink sink, void *context);
/** Makes a kernel from SPIR-V, and gives `sink` the image that loads fastest next time. */
sycl_error sycl_build(sycl_device *device, const uint8_t *spirv, size_t size, const sycl_signature *signature,
                      sycl_kernel **kernel, sycl_sink sink, void *context);
/** Makes a kernel from an image that `sycl_build` gave. */
sycl_error sycl_load(sycl_device *device, const uint8_t *image, size_t size, const sycl_signature *signature,
                     sycl_kernel **kernel);
/** `args` has one little-endian word per parameter. */
sycl_error sycl_launch(sycl_queue *queue, const sycl_kernel *kernel, size_t groups, size_t group_size,
                       size_t local_bytes, const uint64_t *args);

#ifdef __cplusplus
}
#endif

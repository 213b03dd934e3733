// The simplest loops that reach this machine's limits. They owe nothing to alpaka-rs.

#define _GNU_SOURCE
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__)
#define WIDTH 64
#define STREAM(to, value) _mm512_stream_si512((__m512i *)(to), (__m512i)(value))
#elif defined(__AVX2__)
#define WIDTH 32
#define STREAM(to, value) _mm256_stream_si256((__m256i *)(to), (__m256i)(value))
#elif defined(__x86_64__)
#define WIDTH 16
#define STREAM(to, value) _mm_stream_si128((__m128i *)(to), (__m128i)(value))
#else
#define WIDTH 16
#define STREAM(to, value) (*(to) = (value))
#endif

typedef uint64_t Bits __attribute__((vector_size(WIDTH)));
typedef float Floats __attribute__((vector_size(WIDTH)));

enum { UNROLL = 4, CHAINS = 12 };
enum Store { NONE, CACHED, STREAMED, IN_PLACE };

static _Thread_local volatile Bits sink;
// Only the first is used; the rest keep other data off its cache line.
static _Alignas(128) atomic_uint counter[32];

size_t limit_threads(void) { return (size_t)omp_get_max_threads(); }

// Memory on huge pages, touched first by the threads that will use it.
void *limit_allocate(size_t bytes) {
    const size_t page = (size_t)2 << 20;
    bytes = (bytes / page + 1) * page;
    unsigned char *memory = aligned_alloc(page, bytes);
    if (memory != NULL) {
        madvise(memory, bytes, MADV_HUGEPAGE);
#pragma omp parallel for schedule(static)
        for (size_t i = 0; i < bytes; i += 4096) memory[i] = 1;
    }
    return memory;
}

void limit_free(void *memory) { free(memory); }

static inline __attribute__((always_inline)) void
pass(Bits *memory, size_t pitch, size_t first, size_t end, size_t reads, enum Store store) {
    Bits *out = store == IN_PLACE ? memory : memory + reads * pitch;
    Bits seen[UNROLL] = {0};
    for (size_t i = first * UNROLL; i < end * UNROLL; i += UNROLL) {
#pragma GCC unroll 4
        for (size_t j = 0; j < UNROLL; j++) {
            Bits value = store == NONE ? seen[j] : (Bits){1};
            for (size_t stream = 0; stream < reads; stream++) value ^= memory[stream * pitch + i + j];
            if (store == NONE) seen[j] = value;
            else if (store == STREAMED) STREAM(&out[i + j], value);
            else out[i + j] = value;
        }
    }
    if (store == NONE) sink = seen[0] ^ seen[1] ^ seen[2] ^ seen[3];
    if (store == STREAMED) atomic_thread_fence(memory_order_seq_cst);
}

static inline __attribute__((always_inline)) void
pass_reading(Bits *memory, size_t pitch, size_t first, size_t end, size_t reads, enum Store store) {
    switch (reads) {
    case 0: pass(memory, pitch, first, end, 0, store); break;
    case 1: pass(memory, pitch, first, end, 1, store); break;
    case 2: pass(memory, pitch, first, end, 2, store); break;
    case 3: pass(memory, pitch, first, end, 3, store); break;
    default: pass(memory, pitch, first, end, 4, store); break;
    }
}

static void share(Bits *memory, size_t bytes, size_t reads, enum Store store, size_t index, size_t count) {
    const size_t steps = bytes / (UNROLL * WIDTH);
    // Each stream starts at the same place in its page, so that no load waits on an earlier store.
    const size_t pitch = (bytes + 4095) / 4096 * 4096 / WIDTH;
    const size_t first = steps * index / count, end = steps * (index + 1) / count;
    switch (store) {
    case NONE: pass_reading(memory, pitch, first, end, reads, NONE); break;
    case CACHED: pass_reading(memory, pitch, first, end, reads, CACHED); break;
    case STREAMED: pass_reading(memory, pitch, first, end, reads, STREAMED); break;
    case IN_PLACE: pass_reading(memory, pitch, first, end, reads, IN_PLACE); break;
    }
}

static void await(const atomic_uint *reached, uint32_t value) {
    for (size_t spins = 0; atomic_load_explicit(reached, memory_order_acquire) < value; spins++)
        if (spins > 100000) sched_yield();
}

// Reads up to four streams of `bytes` bytes and may write one, `calls` times over. Between calls the
// threads meet at a bare spinning barrier, the least that a call which returns its result must pay.
void limit_traffic(void *memory, size_t bytes, size_t reads, int store, size_t threads, uint32_t calls) {
    atomic_store(counter, 0);
#pragma omp parallel num_threads((int)threads)
    {
        const uint32_t index = (uint32_t)omp_get_thread_num(), count = (uint32_t)omp_get_num_threads();
        for (uint32_t call = 1; call <= calls; call++) {
            share(memory, bytes, reads, (enum Store)store, index, count);
            if (count > 1) {
                atomic_fetch_add(counter, 1);
                await(counter, call * count);
            }
        }
    }
}

// Runs independent multiply-adds on every thread, and returns the count of operations.
double limit_arithmetic(size_t steps, float factor) {
#pragma omp parallel
    {
        Floats chains[CHAINS];
        for (int j = 0; j < CHAINS; j++) chains[j] = (Floats){0} + (float)j;
        for (size_t i = 0; i < steps; i++) {
#pragma GCC unroll 12
            for (int j = 0; j < CHAINS; j++) chains[j] = chains[j] * factor + factor;
        }
        for (int j = 0; j < CHAINS; j++) sink = (Bits)chains[j];
    }
    return 2.0 * (double)(steps * CHAINS * (WIDTH / sizeof(float)) * limit_threads());
}

// Sends one cache line to another thread and back, `trips` times.
void limit_round_trips(uint32_t trips) {
    atomic_store(counter, 0);
#pragma omp parallel num_threads(2)
    for (uint32_t step = (uint32_t)omp_get_thread_num(); step < 2 * trips; step += (uint32_t)omp_get_num_threads()) {
        await(counter, step);
        atomic_store_explicit(counter, step + 1, memory_order_release);
    }
}

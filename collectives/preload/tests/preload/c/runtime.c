/* As much of a GPU runtime as the library looks at. The host cannot read what it allocates. */
#define _DEFAULT_SOURCE
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

static uintptr_t start, end;

void *allocate(size_t len) {
    void *const memory = mmap(NULL, len, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start = (uintptr_t)memory, end = start + len;
    return memory;
}

unsigned cuPointerGetAttribute(unsigned *value, unsigned attribute, unsigned long long pointer) {
    enum { SUCCESS = 0, INVALID_VALUE = 1, MEMORY_TYPE = 2, DEVICE = 2 };
    if (attribute != MEMORY_TYPE || pointer < start || pointer >= end) return INVALID_VALUE;
    *value = DEVICE;
    return SUCCESS;
}

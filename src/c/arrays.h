/* Large arrays. Release them with free(). */
#ifndef KERNSMOOTH_ARRAYS_H
#define KERNSMOOTH_ARRAYS_H

#include <stdint.h>
#include <stdlib.h>
#ifdef __linux__
#include <sys/mman.h>
#endif

/* As NumPy does: with small pages, the faults cost more than the work on a large array. */
static inline void *with_large_pages(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
    uintptr_t start = (uintptr_t)block & ~(uintptr_t)4095;
    if (block && bytes >= 1 << 22)
        madvise((void *)start, (uintptr_t)block + bytes - start, MADV_HUGEPAGE);
#endif
    return block;
}

static inline void *new_array(size_t bytes) {
    return with_large_pages(malloc(bytes ? bytes : 1), bytes);
}

#endif

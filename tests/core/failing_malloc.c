/* Preloaded, this fails one chosen allocation by kernsmooth-core, and counts its live blocks. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stddef.h>
#include <string.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
void __libc_free(void *);

int watching, countdown, live;
static void *blocks[4096];

static int ours(void *caller) {
    Dl_info info;
    return watching && dladdr(caller, &info) &&
           (strstr(info.dli_fname, "/_core.") || strstr(info.dli_fname, "/_kernels_"));
}

static void *remember(void *block) { return block ? blocks[live++] = block : NULL; }

static void forget(void *block) {
    for (int i = 0; i < live; i++)
        if (blocks[i] == block) blocks[i] = blocks[--live];
}

void *malloc(size_t size) {
    if (!ours(__builtin_return_address(0))) return __libc_malloc(size);
    return countdown-- ? remember(__libc_malloc(size)) : NULL;
}

void *calloc(size_t count, size_t size) {
    if (!ours(__builtin_return_address(0))) return __libc_calloc(count, size);
    return countdown-- ? remember(__libc_calloc(count, size)) : NULL;
}

void *realloc(void *block, size_t size) {
    if (!ours(__builtin_return_address(0))) return __libc_realloc(block, size);
    if (!countdown--) return NULL;
    forget(block);
    return remember(__libc_realloc(block, size));
}

void free(void *block) {
    forget(block);
    __libc_free(block);
}

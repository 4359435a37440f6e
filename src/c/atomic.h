/* What threads that share a smoother or a call need of each other. */
#ifndef KERNSMOOTH_ATOMIC_H
#define KERNSMOOTH_ATOMIC_H

#include <stddef.h>

static inline void *published(void **slot) { return __atomic_load_n(slot, __ATOMIC_ACQUIRE); }

/* Fill an empty slot. Returns 0 if another thread was first. */
static inline int publish(void **slot, void *value) {
    void *empty = NULL;
    return __atomic_compare_exchange_n(slot, &empty, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* Returns the total before. */
#define atomic_add(total, amount) __atomic_fetch_add(total, amount, __ATOMIC_ACQ_REL)
#define atomic_read(total) __atomic_load_n(total, __ATOMIC_ACQUIRE)

/* Store the value unless the slot holds one that is not 0. */
static inline void atomic_first(ptrdiff_t *slot, ptrdiff_t value) {
    ptrdiff_t none = 0;
    __atomic_compare_exchange_n(slot, &none, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

#endif

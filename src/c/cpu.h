/* The widest instruction set that both the processor and the operating system support. */
#ifndef KERNSMOOTH_CPU_H
#define KERNSMOOTH_CPU_H

#if defined(__x86_64__)
#include <cpuid.h>

/* 0 for baseline, 1 for AVX2 with FMA, 2 for AVX-512. */
static int widest_isa(void) {
    const unsigned leaf1 = bit_OSXSAVE | bit_AVX | bit_FMA | bit_POPCNT;
    const unsigned avx512 = bit_AVX512F | bit_AVX512DQ | bit_AVX512VL;
    const unsigned ymm_state = 0x06, zmm_state = 0xe6; /* registers that the system saves */
    unsigned a, b, c, d, saved;

    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & leaf1) != leaf1) return 0;
    __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    if ((saved & ymm_state) != ymm_state) return 0;
    if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2)) return 0;
    return (saved & zmm_state) == zmm_state && (b & avx512) == avx512 ? 2 : 1;
}
#else
static int widest_isa(void) { return 0; }
#endif

#endif

/* The vector type of the kernels, and the few operations on it that C has no operator for.
 * The compiler flags of each build of kernels.pyx set the width. KERNSMOOTH_EIGHT_LANES gives the
 * baseline build eight generic lanes, so that the logic for AVX-512 can be tested anywhere. */
#ifndef KERNSMOOTH_SIMD_H
#define KERNSMOOTH_SIMD_H

#include <stddef.h>
#include <stdint.h>

#if defined(__AVX512F__) || defined(KERNSMOOTH_EIGHT_LANES) && !defined(__AVX2__)
#define LANES 8
#define LANE_NUMBERS 0, 1, 2, 3, 4, 5, 6, 7
#define EVEN_LANES 0, 2, 4, 6, 8, 10, 12, 14
#define ODD_LANES 1, 3, 5, 7, 9, 11, 13, 15
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k), f(4, k), f(5, k), f(6, k), f(7, k)
#elif defined(__AVX2__)
#define LANES 4
#define LANE_NUMBERS 0, 1, 2, 3
#define EVEN_LANES 0, 2, 4, 6
#define ODD_LANES 1, 3, 5, 7
#define EACH_LANE(f, k) f(0, k), f(1, k), f(2, k), f(3, k)
#else
#define LANES 2
#define LANE_NUMBERS 0, 1
#define EVEN_LANES 0, 2
#define ODD_LANES 1, 3
#define EACH_LANE(f, k) f(0, k), f(1, k)
#endif

#ifdef __AVX2__
#include <immintrin.h>
#endif

#define SIMD static inline __attribute__((always_inline))

typedef double vec __attribute__((vector_size(8 * LANES)));
typedef double vec_in_array __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
typedef uint64_t vec_bits __attribute__((vector_size(8 * LANES)));

SIMD vec splat(double x) { return x - (vec){0}; }
SIMD vec load(const double *from) { return *(const vec_in_array *)from; }
SIMD void store(double *to, vec v) { *(vec_in_array *)to = v; }
SIMD void prefetch(const double *from, ptrdiff_t ahead) {
    __builtin_prefetch((const void *)((uintptr_t)from + 8 * ahead), 0, 2);
}
SIMD double lane(vec v, int i) { return v[i]; }
SIMD vec lane_numbers(void) { return (vec){LANE_NUMBERS}; }
SIMD vec vabs(vec v) { return (vec)((vec_bits)v & (UINT64_MAX >> 1)); }

SIMD vec vsqrt(vec v) {
    for (int i = 0; i < LANES; i++) v[i] = __builtin_sqrt(v[i]);
    return v;
}

/* Adding 1.5 * 2**52 rounds to a whole number, and leaves that in the low bits. */
#define ROUNDER 0x1.8p52

/* v times 2 to the number in the low bits of `rounded`. */
SIMD vec times_two_to(vec v, vec rounded) { return (vec)((vec_bits)v + ((vec_bits)rounded << 52)); }

/* The power of two at or below a positive normal v: its exponent, and v over it. */
SIMD vec exponent_of(vec v) { return (vec)((vec_bits)v >> 52 | (vec_bits)splat(0x1p52)) - (0x1p52 + 1023); }
SIMD vec mantissa_of(vec v) { return (vec)(((vec_bits)v & (UINT64_MAX >> 12)) | (vec_bits)splat(1)); }

/* The sums of neighbouring lanes: those of a, then those of b. */
SIMD vec pair_sums(vec a, vec b) {
    return __builtin_shufflevector(a, b, EVEN_LANES) + __builtin_shufflevector(a, b, ODD_LANES);
}

/* Of LANES vectors, in place. Each round swaps the off-diagonal blocks of one size. */
#define LOW_BLOCKS(i, k) ((i) & (k) ? LANES + (i) - (k) : (i))
#define HIGH_BLOCKS(i, k) ((i) & (k) ? LANES + (i) : (i) + (k))
#define SWAP_BLOCKS(rows, k)                                                       \
    _Pragma("GCC unroll 8") for (int i = 0; i < LANES; i++) if (!(i & (k))) {      \
        vec a = rows[i], b = rows[i + (k)];                                        \
        rows[i] = __builtin_shufflevector(a, b, EACH_LANE(LOW_BLOCKS, k));         \
        rows[i + (k)] = __builtin_shufflevector(a, b, EACH_LANE(HIGH_BLOCKS, k));  \
    }
SIMD void transpose(vec *rows) {
    SWAP_BLOCKS(rows, 1)
#if LANES > 2
    SWAP_BLOCKS(rows, 2)
#endif
#if LANES > 4
    SWAP_BLOCKS(rows, 4)
#endif
}

#define PLUS(i, k) (i + (k))
#define JUST(i, k) (k)
#define FROM(i, at) row[at[i]]

/* Lanes k to k + LANES of a and then b. */
#define ACROSS(a, b, k) __builtin_shufflevector(a, b, EACH_LANE(PLUS, k))

/* Each lane plus all those before it; and plus all those after it. */
SIMD vec prefix_sums(vec v) {
    v += ACROSS((vec){0}, v, LANES - 1);
    if (LANES > 2) v += ACROSS((vec){0}, v, LANES - 2);
    if (LANES > 4) v += ACROSS((vec){0}, v, LANES / 2);
    return v;
}
SIMD vec suffix_sums(vec v) {
    v += ACROSS(v, (vec){0}, 1);
    if (LANES > 2) v += ACROSS(v, (vec){0}, 2);
    if (LANES > 4) v += ACROSS(v, (vec){0}, LANES / 2);
    return v;
}
/* Each lane takes the value before it, or after it. */
SIMD vec lanes_before(vec earlier, vec v) { return ACROSS(earlier, v, LANES - 1); }
SIMD vec lanes_after(vec v, vec later) { return ACROSS(v, later, 1); }

SIMD vec splat_first(vec v) { return __builtin_shufflevector(v, v, EACH_LANE(JUST, 0)); }
SIMD vec splat_last(vec v) { return __builtin_shufflevector(v, v, EACH_LANE(JUST, LANES - 1)); }

/* row[places], for whole numbers that do not fall. The row must reach two vectors past the first. */
SIMD vec look_up_lanes(const double *row, vec places) {
    int at[LANES];
#ifdef __AVX512F__
    if (places[7] - places[0] < 16) {
        row += (ptrdiff_t)places[0];
        __m512i near = _mm512_cvttpd_epi64(places - splat_first(places));
        return _mm512_permutex2var_pd(load(row), near, load(row + 8));
    }
#endif
    for (int i = 0; i < LANES; i++) at[i] = (int)places[i];
    return (vec){EACH_LANE(FROM, at)};
}

/* Comparisons with NaN are false, and vmin and vmax return b if either side is NaN. */
#ifdef __AVX512F__

typedef __mmask8 mask;
SIMD mask less(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LT_OQ); }
SIMD mask at_most(vec a, vec b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
SIMD vec choose(mask m, vec a, vec b) { return _mm512_mask_blend_pd(m, b, a); }
SIMD unsigned lanes_set(mask m) { return m; }
SIMD vec vmin(vec a, vec b) { return _mm512_min_pd(a, b); }
SIMD vec vmax(vec a, vec b) { return _mm512_max_pd(a, b); }

SIMD vec load_some(const double *from, ptrdiff_t count) {
    return _mm512_maskz_loadu_pd(count < LANES ? (1u << count) - 1 : 0xff, from);
}
SIMD void store_some(double *to, vec v, ptrdiff_t count) {
    _mm512_mask_storeu_pd(to, count < LANES ? (1u << count) - 1 : 0xff, v);
}

#elif defined(__AVX2__)

typedef vec_bits mask;
SIMD mask less(vec a, vec b) { return (mask)_mm256_cmp_pd(a, b, _CMP_LT_OQ); }
SIMD mask at_most(vec a, vec b) { return (mask)_mm256_cmp_pd(a, b, _CMP_LE_OQ); }
SIMD vec choose(mask m, vec a, vec b) { return _mm256_blendv_pd(b, a, (vec)m); }
SIMD unsigned lanes_set(mask m) { return (unsigned)_mm256_movemask_pd((vec)m); }
SIMD vec vmin(vec a, vec b) { return _mm256_min_pd(a, b); }
SIMD vec vmax(vec a, vec b) { return _mm256_max_pd(a, b); }

SIMD vec load_some(const double *from, ptrdiff_t count) {
    if (count >= LANES) return load(from);
    return _mm256_maskload_pd(from, (__m256i)less(lane_numbers(), splat((double)count)));
}
SIMD void store_some(double *to, vec v, ptrdiff_t count) {
    if (count >= LANES) store(to, v);
    else for (int i = 0; i < count; i++) to[i] = v[i];
}

#else

typedef vec_bits mask;
SIMD mask less(vec a, vec b) { return (mask)(a < b); }
SIMD mask at_most(vec a, vec b) { return (mask)(a <= b); }
SIMD vec choose(mask m, vec a, vec b) { return (vec)((m & (mask)a) | (~m & (mask)b)); }
SIMD unsigned lanes_set(mask m) {
    unsigned bits = 0;
    for (int i = 0; i < LANES; i++) bits |= m[i] & 1u << i;
    return bits;
}
SIMD vec vmin(vec a, vec b) { return choose(less(a, b), a, b); }
SIMD vec vmax(vec a, vec b) { return choose(less(b, a), a, b); }

SIMD vec load_some(const double *from, ptrdiff_t count) {
    if (count >= LANES) return load(from);
    vec v = {from[0]};
    for (int i = 1; i < LANES - 1 && i < count; i++) v[i] = from[i];
    return v;
}
SIMD void store_some(double *to, vec v, ptrdiff_t count) {
    if (count >= LANES) store(to, v);
    else for (int i = 0; i < LANES - 1 && i < count; i++) to[i] = v[i];
}

#endif

/* The same value, computed in the order of the source. The compiler would otherwise finish one chain
 * of products before it starts the next, and the processor would wait on each link. */
SIMD vec in_turn(vec v) {
#ifdef __AVX2__
    __asm__ volatile("" : "+v"(v));
#endif
    return v;
}

/* 0 in the other lanes. */
#ifdef __AVX512F__
SIMD vec keep(mask m, vec v) { return _mm512_maskz_mov_pd(m, v); }
#else
SIMD vec keep(mask m, vec v) { return (vec)(m & (mask)v); }
#endif

/* How many independent chains of arithmetic keep the units busy and still fit the registers. */
#define CHAINS (LANES == 8 ? 6 : 4)

#define LANE_BITS (LANES == 8 ? 3 : LANES / 2)
#define ALL_LANES ((1u << LANES) - 1)

SIMD int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
SIMD int first_set(mask m) { return lowest_bit(lanes_set(m)); }

/* The lanes of the mask, moved to the front. */
SIMD vec packed(mask m, vec v) {
#ifdef __AVX512F__
    return _mm512_mask_compress_pd(v, m, v);
#else
    double kept[LANES] = {0};
    for (int i = 0, count = 0; i < LANES; i++) {
        kept[count] = v[i];
        count += lanes_set(m) >> i & 1;
    }
    return load(kept);
#endif
}

SIMD int count_set(mask m) {
    return LANES == 2 ? (int)(lanes_set(m) + 1) / 2 : __builtin_popcount(lanes_set(m));
}

#endif

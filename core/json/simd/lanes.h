/* Vectors with eight bytes of text in each lane, the first in the lowest bits. The compiler's vector
 * extension supplies most operations, and the rest are here: for AVX2, and then for any CPU. */
#pragma once

#include <stdint.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a lane's bytes are in the order of the text");

#define INLINE __attribute__((always_inline)) static inline
#define EACH_BYTE UINT64_C(0x0101010101010101)

#ifdef MC_WIDE
#define SCANNER mc_scanner_avx2
#define LANES 4
#else
#define SCANNER mc_scanner_portable
#define LANES 2
#endif

typedef uint64_t words __attribute__((vector_size(8 * LANES)));
typedef int8_t bytes __attribute__((vector_size(8 * LANES)));
typedef uint8_t unsigned_bytes __attribute__((vector_size(8 * LANES)));
typedef double doubles __attribute__((vector_size(8 * LANES)));
typedef int32_t ints __attribute__((vector_size(8 * LANES)));
typedef float floats __attribute__((vector_size(8 * LANES)));
typedef uint64_t half_words __attribute__((vector_size(4 * LANES)));
typedef float half_floats __attribute__((vector_size(4 * LANES)));

typedef struct {
    words first, second;
} word_pairs;

INLINE bytes load_bytes(const char *text) {
    bytes loaded;
    memcpy(&loaded, text, sizeof loaded);
    return loaded;
}

/* A bit for each byte of a comparison's result. */
INLINE uint64_t byte_bits(bytes truths);
/* Its place; anything if there is none. */
INLINE size_t lowest_bit(uint64_t bits);
/* A lane has the 16 bytes of text at every second offset. */
INLINE word_pairs gather(const char *text, const uint16_t *offsets);
/* Each byte of a lane is the distance from every second offset to the next one, or 127 if that is less. */
INLINE bytes distances(const uint16_t *offsets);
/* For each lane of two vectors, the number whose eight digits are its bytes. A digit may be negative. */
INLINE ints join_digits(const words digits[2]);
INLINE doubles load_as_doubles(const int32_t *values);

#ifdef __x86_64__
#include <immintrin.h>
#endif

#ifdef MC_WIDE

INLINE uint64_t byte_bits(bytes truths) {
    return (uint32_t)_mm256_movemask_epi8((__m256i)truths);
}

INLINE size_t lowest_bit(uint64_t bits) {
    return _tzcnt_u64(bits);
}

INLINE word_pairs gather(const char *text, const uint16_t *offsets) {
    __m256i even = _mm256_loadu2_m128i((const void *)(text + offsets[4]), (const void *)(text + offsets[0]));
    __m256i odd = _mm256_loadu2_m128i((const void *)(text + offsets[6]), (const void *)(text + offsets[2]));
    return (word_pairs){(words)_mm256_unpacklo_epi64(even, odd), (words)_mm256_unpackhi_epi64(even, odd)};
}

INLINE bytes distances(const uint16_t *offsets) {
    __m256i from = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)offsets));
    __m256i to = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)(offsets + 1)));
    __m256i each = _mm256_min_epu16(_mm256_sub_epi16(to, from), _mm256_set1_epi16(INT8_MAX));
    return (bytes)_mm256_shuffle_epi8(each, (__m256i)((words){0, 4, 8, 12} * EACH_BYTE));
}

INLINE __m256i join_fours(words digits) {
    __m256i pairs = _mm256_maddubs_epi16(_mm256_set1_epi16(1 << 8 | 10), (__m256i)digits);
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(1 << 16 | 100));
}

INLINE ints join_digits(const words digits[2]) {
    __m256i fours = _mm256_packs_epi32(join_fours(digits[0]), join_fours(digits[1]));
    __m256i eights = _mm256_madd_epi16(fours, _mm256_set1_epi32(1 << 16 | 10000));
    return (ints)_mm256_permute4x64_epi64(eights, 0xD8); /* packing works within each half */
}

INLINE doubles load_as_doubles(const int32_t *values) {
    return _mm256_cvtepi32_pd(_mm_loadu_si128((const void *)values));
}

#else

INLINE uint64_t byte_bits(bytes truths) {
#ifdef __x86_64__
    return (uint32_t)_mm_movemask_epi8((__m128i)truths);
#else
    words bits = (words)truths & 0x8040201008040201;
    return bits[0] * EACH_BYTE >> 56 | bits[1] * EACH_BYTE >> 56 << 8;
#endif
}

INLINE size_t lowest_bit(uint64_t bits) {
    return (size_t)__builtin_ctzll(bits | UINT64_C(1) << 63);
}

INLINE word_pairs gather(const char *text, const uint16_t *offsets) {
    words even = (words)load_bytes(text + offsets[0]), odd = (words)load_bytes(text + offsets[2]);
    return (word_pairs){{even[0], odd[0]}, {even[1], odd[1]}};
}

INLINE bytes distances(const uint16_t *offsets) {
    uint16_t first = offsets[1] - offsets[0], second = offsets[3] - offsets[2];
    return (bytes)(words){(first < INT8_MAX ? first : INT8_MAX) * EACH_BYTE,
                          (second < INT8_MAX ? second : INT8_MAX) * EACH_BYTE};
}

INLINE ints join_fours(words digits) {
    typedef int16_t shorts __attribute__((vector_size(sizeof(words))));
    typedef uint16_t wrapping __attribute__((vector_size(sizeof(words)))); /* other text may overflow */
    words pairs = (words)(((shorts)(digits << 8) >> 8) * 10 + ((shorts)digits >> 8));
    return (ints)((wrapping)(pairs << 16) * 100 + (wrapping)pairs) >> 16;
}

INLINE ints join_digits(const words digits[2]) {
    ints first = join_fours(digits[0]), second = join_fours(digits[1]);
    return (ints){first[0], first[2], second[0], second[2]} * 10000 +
           (ints){first[1], first[3], second[1], second[3]};
}

INLINE doubles load_as_doubles(const int32_t *values) {
    return (doubles){values[0], values[1]};
}

#endif

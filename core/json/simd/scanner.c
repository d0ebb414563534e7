/* A run is read in passes. The first finds where numbers start and end. The others have a number in each
 * lane, so that none waits for the length of the one before it. They are separate loops because a processor
 * overlaps short chains of operations far better than long ones.
 *
 * The lanes take numbers of up to 24 characters, at most 7 of them before the point, and then perhaps an
 * exponent such as e-05. Any other comes out as not finite, and is then read alone. */
#include "core/json/scanner.h"

#include <math.h>

#include "core/base/bits.h"
#include "core/base/sizes.h"
#include "core/json/number.h"
#include "core/json/simd/lanes.h"

enum { BLOCK_BYTES = 64, WINDOW_BYTES = 6 << 10, MARGIN_BYTES = 32 };
enum { GROUP = 2 * LANES, VECTORS = MC_RUN_NUMBERS / LANES };
_Static_assert(MC_RUN_SLACK >= BLOCK_BYTES + GROUP && MC_RUN_NUMBERS % GROUP == 0, "a run is too small");

#define ZEROS ('0' * EACH_BYTE)
#define PLACES ((bytes)((words){0} + 0x0706050403020100))
/* After an XOR with '0', this bit tells a number's other characters from its digits. */
#define NOT_DIGITS (0x10 * EACH_BYTE)

typedef struct {
    /* A copy of the text, whose margins let a lane reach past either end. */
    _Alignas(MARGIN_BYTES) char room[MARGIN_BYTES + WINDOW_BYTES + MARGIN_BYTES];
    bool has_exponents, has_long; /* of more than 8 characters */
    size_t vectors;               /* that hold numbers; an even count */

    bytes lengths[VECTORS]; /* without the exponent */
    doubles scales[VECTORS];
    /* A number's first 8 characters, its next 8 and its last 8: as text, and after close_points as digits. */
    words heads[VECTORS], middles[VECTORS], tails[VECTORS];
    words units[VECTORS]; /* the digits of what a head must be divided by */
} work;

/* Appends the place of each set bit, plus `base`, and may write 8 more. Returns the list's new end. */
INLINE uint16_t *list_bits(uint16_t *list, uint64_t bits, size_t base) {
    size_t count = (size_t)__builtin_popcountll(bits);
    if (count <= 8) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++, bits &= bits - 1)
            list[i] = (uint16_t)(base + lowest_bit(bits));
        return list + count;
    }
    return mc_list_bits(list, bits, 8, base);
}

/* Fills the window until it has `wanted` edges, if it can, and returns how many it has. An edge is where a
 * stretch of a number's characters starts or ends; '/' counts as one of those. */
static size_t find_edges(work *self, const char *text, size_t size, size_t wanted, uint16_t *edges) {
    char *window = self->room + MARGIN_BYTES, last_block[BLOCK_BYTES];
    size_t done = 0, limit = mc_size_min(size + 1, WINDOW_BYTES), whole = size - size % BLOCK_BYTES;
    if (whole < limit)
        memcpy(memset(last_block, ' ', BLOCK_BYTES), text + whole, size - whole);
    uint16_t *next = edges;
    words exponents = {0};
    for (uint64_t before = 0; next < edges + wanted && done < limit; done += BLOCK_BYTES) {
        const char *block = done < whole ? text + done : last_block;
        uint64_t inside = 0;
#pragma GCC unroll 4
        for (size_t i = 0; i < BLOCK_BYTES; i += sizeof(bytes)) {
            bytes some = load_bytes(block + i), is_e = (some | 0x20) == 'e';
            memcpy(window + done + i, &some, sizeof some);
            bytes up_to_nine = (bytes)((unsigned_bytes)some + (INT8_MAX - '9'));
            inside |= byte_bits((up_to_nine >= '-' + (INT8_MAX - '9')) | (some == '+') | is_e) << i;
            exponents |= (words)is_e;
        }
        next = list_bits(next, inside ^ (inside << 1 | before), done);
        before = inside >> 63;
    }
    memset(self->room, ' ', MARGIN_BYTES);
    memset(window + done, ' ', MARGIN_BYTES);
    self->has_exponents = byte_bits((bytes)exponents);
    return (size_t)(next - edges);
}

static void fill_lanes(work *self, mc_run *run) {
    const char *window = self->room + MARGIN_BYTES;
    words all_lengths = {0};
    for (size_t i = 0, vectors = self->vectors; i < vectors; i++) {
        const uint16_t *starts = run->edges + i * 2 * LANES, *ends = starts + 1;
        word_pairs front = gather(window, starts), back = gather(window - 8, ends);
        bytes length = distances(starts);
        words gaps = (back.second ^ ZEROS) & (words)(distances(ends) > PLACES);
        memcpy(run->gaps + LANES * i, &gaps, sizeof gaps);
        self->heads[i] = front.first;
        self->middles[i] = front.second;
        self->tails[i] = back.first;
        self->lengths[i] = length;
        all_lengths |= (words)(length > 8);
    }
    self->has_long = byte_bits((bytes)all_lengths);
}

static void cut_exponents(work *self, const mc_run *run) {
    for (size_t i = 0; i < self->vectors; i++) {
        words last = self->tails[i], mark = last >> 32 & 0xFFDF; /* in upper case */
        words digits = (last ^ ZEROS) >> 48, size = (digits & 0xFF) * 10 + (digits >> 8);
        words negative = (words)(mark == ('-' << 8 | 'E')), positive = (words)(mark == ('+' << 8 | 'E'));
        words is_sound = (words)(((words)((unsigned_bytes)digits > 9) | size / MC_MAX_POWER_OF_TEN) == 0);
        words present = (negative | positive) & is_sound, exponent = ((size ^ negative) - negative) & present;
        doubles scale = {0};
#pragma GCC unroll 4
        for (int lane = 0; lane < LANES; lane++)
            scale[lane] = mc_power_of_ten((int64_t)exponent[lane]);
        self->scales[i] = scale;
        self->lengths[i] -= (bytes)present & 4;
        words before = gather(self->room + MARGIN_BYTES - 12, run->edges + i * 2 * LANES + 1).first;
        self->tails[i] = (last & ~present) | (before & present);
    }
}

/* Moves the digits before the point up to close it, and finds the unit: 0 for a number that the lanes don't
 * take, and negative for a negative one. */
INLINE void close_points(work *self, bool has_long) {
    for (size_t i = 0; i < self->vectors; i++) {
        bytes length = self->lengths[i];
        words inside = (words)(length > PLACES), head = (self->heads[i] ^ ZEROS) & inside;
        words negative = (words)((head & 0xFF) == ('-' ^ '0')), minus = negative & 0xFF;
        words points = (words)((bytes)head == ('.' ^ '0')), stops = points | ~inside;
        words point = stops & -stops; /* a 1 in its byte, or else in that after the last digit */
        words whole = point - 1, first_digit = minus + 1;
        words closed = (head & whole & ~minus) << 8 | (head & -(point << 8));

        words leading_zero = (words)((bytes)head == 0) & whole >> 8;
        words faults = ((point | leading_zero) & first_digit) | (points & (words)(length == PLACES + 1));
        words digits = closed;
        if (has_long) {
            digits |= self->middles[i] = (self->middles[i] ^ ZEROS) & (words)(length > PLACES + 8);
            digits |= self->tails[i] = (self->tails[i] ^ ZEROS) & (words)(length > 16);
            faults |= (words)(length > 24);
        }
        faults |= digits & NOT_DIGITS;
        self->heads[i] = closed;
        self->units[i] = (words)((bytes)(point ^ negative) - (bytes)negative) & (words)(faults == 0);
    }
}

/* The divide functions return whether every value is finite. */

/* A head and a unit are exact as floats, so their quotient is the nearest float. */
static bool divide_short(const work *self, float *values) {
    ints unread = {0};
    for (size_t i = 0; i < self->vectors; i += 2) {
        ints heads = join_digits(self->heads + i), units = join_digits(self->units + i);
        floats some = __builtin_convertvector(heads, floats) / __builtin_convertvector(units, floats);
        memcpy(values + LANES * i, &some, sizeof some);
        unread |= units == 0;
    }
    return !byte_bits((bytes)unread);
}

/* A value lies between that of its first 16 characters and one more in their last place. Where both ends,
 * widened by more than the doubles' error, round to one float, that float is right. */
INLINE bool divide_long(const work *self, float *values, bool has_exponents) {
    union {
        ints groups[VECTORS / 2];
        int32_t each[MC_RUN_NUMBERS];
    } heads, middles, units;
    for (size_t i = 0; i < self->vectors; i += 2) {
        heads.groups[i / 2] = join_digits(self->heads + i);
        middles.groups[i / 2] = join_digits(self->middles + i);
        units.groups[i / 2] = join_digits(self->units + i);
    }
    _Static_assert(LANES <= 4, "the flags are one word or two");
    half_words any_unsure = {0};
    for (size_t i = 0, at = 0; i < self->vectors; i++, at += LANES) {
        const doubles one = (doubles){0} + 1;
        doubles scale = (has_exponents ? self->scales[i] : one) / load_as_doubles(units.each + at);
        doubles least = load_as_doubles(heads.each + at) * 1e8 + load_as_doubles(middles.each + at);
        doubles most = least + (doubles)((words)one & ~(words)(self->tails[i] == 0));
        half_floats low = __builtin_convertvector(least * (1e-8 - 1e-22) * scale, half_floats);
        half_floats high = __builtin_convertvector(most * (1e-8 + 1e-22) * scale, half_floats);
        half_words unsure = (half_words)(high - low != 0); /* as it is for an infinity */
        half_words some = (half_words)low | unsure;        /* all ones are a NaN */
        memcpy(values + at, &some, sizeof some);
        any_unsure |= unsure;
    }
    return !(any_unsure[0] | any_unsure[LANES / 2 - 1]);
}

INLINE bool convert(work *self, mc_run *run, bool has_long, bool has_exponents) {
    if (has_exponents)
        cut_exponents(self, run);
    close_points(self, has_long);
    return has_long ? divide_long(self, run->values, has_exponents) : divide_short(self, run->values);
}

/* Reads the numbers that the lanes left, and returns how many there are before one that is not valid. */
static size_t read_left(const char *text, const char *end, mc_run *run, size_t count) {
    for (size_t i = 0; i < count; i++) {
        float *value = &run->values[i];
        if (!isfinite(*value) &&
            (mc_json_scan_float(text + mc_run_start(run, i), end, value) != text + mc_run_end(run, i) ||
             isinf(*value)))
            return i;
    }
    return count;
}

static size_t read_run(const char *text, const char *end, size_t most, mc_run *run) {
    work self;
    most = mc_size_min(most, MC_RUN_NUMBERS);
    size_t count = mc_size_min(find_edges(&self, text, (size_t)(end - text), 2 * most, run->edges) / 2, most);
    if (count == 0 || run->edges[0] != 0)
        return 0;
    uint16_t last[2] = {run->edges[2 * count - 2], run->edges[2 * count - 1]};
    for (size_t spare = 0; spare < GROUP; spare++) /* lanes past the end repeat the last number */
        memcpy(run->edges + 2 * (count + spare), last, sizeof last);
    self.vectors = mc_ceil_div(count, GROUP) * 2;

    fill_lanes(&self, run);
    bool complete = self.has_exponents ? convert(&self, run, true, true)
                    : self.has_long    ? convert(&self, run, true, false)
                                       : convert(&self, run, false, false);
    if (!complete)
        count = read_left(text, end, run, count);
    if (count)
        run->gaps[count - 1] = MC_GAP_UNKNOWN;
    return count;
}

INLINE int sum_bytes(bytes x) {
    const uint64_t low_bytes = 0x00FF00FF00FF00FF, each_short = 0x0001000100010001;
    words raised = (words)x ^ 0x80 * EACH_BYTE, pairs = (raised & low_bytes) + (raised >> 8 & low_bytes);
    uint64_t fours = 0;
    for (int lane = 0; lane < LANES; lane++)
        fours += pairs[lane];
    return (int)(fours * each_short >> 48) - 0x80 * (int)sizeof x;
}

static mc_marks count_marks(const char *at, const char *end) {
    mc_marks total = {0};
    for (size_t steps = 0;
         steps == 0 && (steps = mc_size_min((size_t)(end - at) / sizeof(bytes), INT8_MAX));) {
        bytes commas = {0}, depth = {0};
        for (; steps; steps--, at += sizeof(bytes)) {
            bytes text = load_bytes(at);
            if (byte_bits((text == '"') | (text == '}')))
                break;
            commas -= text == ','; /* true is -1 */
            depth += (text == ']') - (text == '[');
        }
        total.commas += (size_t)sum_bytes(commas);
        total.depth += sum_bytes(depth);
    }
    for (; at < end && *at != '"' && *at != '}'; at++) {
        total.commas += *at == ',';
        total.depth += (*at == '[') - (*at == ']');
    }
    total.end = at;
    return total;
}

const mc_scanner SCANNER = {read_run, count_marks};

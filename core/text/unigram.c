/* Unigram takes the pieces whose scores have the largest sum, which the Viterbi algorithm finds. */
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/text/subwords.h"

/* SentencePiece scores an unknown character this far below the rarest piece. */
static const double UNKNOWN_PENALTY = 10;

/* The best way to split the characters before some place: its score, and its last piece. */
typedef struct {
    double score;
    uint32_t id, start;
} path;

static void offer(path *best, size_t start, size_t end, uint32_t id, double score) {
    score += best[start].score;
    if (best[end].id == MC_ABSENT || score > best[end].score)
        best[end] = (path){score, id, (uint32_t)start};
}

static void find_paths(const mc_subwords *model, const mc_word *word, path *best) {
    for (size_t start = 0; start < word->length; start++) {
        size_t last_end = mc_size_min(word->length, start + model->unigram.longest_chars);
        for (size_t end = start + 1; end <= last_end; end++) {
            uint32_t id = mc_word_find(word, start, end, &model->vocabulary);
            if (id != MC_ABSENT)
                offer(best, start, end, id, model->unigram.scores[id]);
            else if (end == start + 1)
                offer(best, start, end, model->unknown_id, model->unigram.unknown_score);
        }
    }
}

/* Adds a piece such as <0xE2> for each byte, last first, if the vocabulary has them all. */
static bool add_bytes(const mc_subwords *model, mc_word *word, size_t start, size_t end) {
    mc_utf8 part = mc_word_part(word, start, end);
    size_t size_before = word->pieces.size;
    for (size_t i = part.size; i-- > 0;) {
        char name[sizeof "<0x00>"];
        snprintf(name, sizeof name, "<0x%02X>", (uint8_t)part.data[i]);
        uint32_t id = mc_string_table_find(&model->vocabulary, name, strlen(name));
        if (id == MC_ABSENT) {
            word->pieces.size = size_before;
            return false;
        }
        mc_word_add_piece(word, id, start, end);
    }
    return true;
}

static void split(const mc_subwords *model, mc_word *word) {
    mc_buffer *paths = &word->scratch[0];
    for (size_t i = 0; i <= word->length; i++)
        MC_PUSH(paths, path, .id = MC_ABSENT);
    if (paths->failed)
        return;
    path *best = MC_ITEMS(paths, path);
    find_paths(model, word, best);

    /* Walk back from the end. Unknown characters in a row make one piece. */
    for (size_t end = word->length, start; end > 0; end = start) {
        uint32_t id = best[end].id;
        start = best[end].start;
        if (id == model->unknown_id) {
            while (best[start].id == model->unknown_id)
                start = best[start].start;
            id = mc_word_find(word, start, end, &model->vocabulary);
        }
        if (id != MC_ABSENT)
            mc_word_add_piece(word, id, start, end);
        else if (!model->unigram.byte_fallback || !add_bytes(model, word, start, end))
            mc_word_add_piece(word, model->unknown_id, start, end);
    }
    mc_subword *pieces = MC_ITEMS(&word->pieces, mc_subword);
    size_t count = MC_LENGTH(&word->pieces, mc_subword);
    for (size_t i = 0; i < count / 2; i++) {
        mc_subword first = pieces[i];
        pieces[i] = pieces[count - 1 - i];
        pieces[count - 1 - i] = first;
    }
}

static size_t count_chars(mc_utf8 utf8) {
    size_t count = 0;
    for (size_t i = 0; i < utf8.size; i++)
        count += ((uint8_t)utf8.data[i] & 0xC0) != 0x80;
    return count;
}

/* `tokenizers` reads a score as its digits, rounded to a double, over a power of ten, which may miss by one
 * in the last place. That decides ties, as between "W WW" and "WW W". Files have the fewest digits that
 * identify a score. */
static double as_tokenizers_reads(double score) {
    char text[32]; /* D.DDDe+XX */
    int decimals = DBL_DIG - 2;
    do
        snprintf(text, sizeof text, "%.*e", ++decimals, fabs(score));
    while (decimals < DBL_DECIMAL_DIG - 1 && strtod(text, NULL) != fabs(score));
    text[1] = text[0];
    char *exponent;
    double digits = (double)strtoull(text + 1, &exponent, 10);
    long places = decimals - strtol(exponent + 1, NULL, 10);
    enum { EXACT_POWERS = 22 }; /* of ten, in a double */
    return places > 0 && places <= EXACT_POWERS ? copysign(digits / pow(10, (double)places), score) : score;
}

mc_status mc_unigram_load(mc_subwords *model, json_t *json, mc_error *error) {
    const char *type;
    json_t *vocabulary, *unknown;
    int byte_fallback = false;
    MC_TRY(mc_fields_unpack(json, "Unigram", error, "{s?s, s:o, s:o, s?b !}", "type", &type, "vocab",
                            &vocabulary, "unk_id", &unknown, "byte_fallback", &byte_fallback));
    MC_TRY(mc_fields_id(unknown, "unk_id", &model->unknown_id, error));
    size_t count = json_array_size(vocabulary);
    if (model->unknown_id >= count)
        return mc_fail(error, MC_INVALID, "the tokenizer's unk_id is not in its vocabulary");
    model->split = split;
    model->id_count = count;
    model->unigram.byte_fallback = byte_fallback;
    model->unigram.longest_chars = 1;
    model->unigram.scores = calloc(count, sizeof *model->unigram.scores);
    if (!model->unigram.scores)
        return mc_fail_memory(error);
    double lowest = INFINITY;
    for (size_t id = 0; id < count; id++) {
        const json_t *entry = json_array_get(vocabulary, id), *score = json_array_get(entry, 1);
        mc_utf8 piece = mc_fields_text(json_array_get(entry, 0));
        if (!piece.data || !json_is_number(score))
            return mc_fail(error, MC_INVALID, "entry %zu of the tokenizer's vocab is not [piece, score]", id);
        MC_TRY(mc_string_table_put(&model->vocabulary, piece.data, piece.size, (uint32_t)id, error));
        model->unigram.scores[id] = as_tokenizers_reads(json_number_value(score));
        model->unigram.longest_chars = mc_size_max(model->unigram.longest_chars, count_chars(piece));
        lowest = fmin(lowest, model->unigram.scores[id]);
    }
    model->unigram.unknown_score = lowest - UNKNOWN_PENALTY;
    return MC_OK;
}

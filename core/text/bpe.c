/* Byte-pair encoding starts from single characters, and keeps merging the two neighbours whose merge comes
 * first in the model's list. A heap of the candidates makes that n log n. */
#include <stdlib.h>

#include "core/text/subwords.h"

/* A node of a doubly linked list. MC_ABSENT ends the list, and is the id of a symbol that was merged away. */
typedef struct {
    mc_subword piece;
    uint32_t previous, next;
} symbol;

/* The rank in the high half and the left symbol in the low half, so that the smallest is due first. */
typedef uint64_t candidate;

static void heap_push(mc_buffer *heap, candidate value) {
    MC_PUSH(heap, candidate, value);
    if (heap->failed)
        return;
    candidate *items = MC_ITEMS(heap, candidate);
    size_t at = MC_LENGTH(heap, candidate) - 1;
    for (; at > 0 && items[(at - 1) / 2] > value; at = (at - 1) / 2)
        items[at] = items[(at - 1) / 2];
    items[at] = value;
}

static candidate heap_pop(mc_buffer *heap) {
    heap->size -= sizeof(candidate);
    size_t count = MC_LENGTH(heap, candidate), at = 0;
    candidate *items = MC_ITEMS(heap, candidate), smallest = items[0], moved = items[count];
    for (size_t child = 1; child < count; at = child, child = 2 * child + 1) {
        if (child + 1 < count && items[child + 1] < items[child])
            child++;
        if (items[child] >= moved)
            break;
        items[at] = items[child];
    }
    items[at] = moved;
    return smallest;
}

/* Of merging the symbol `left` with the next. */
static uint32_t rank_of(const mc_subwords *model, const symbol *symbols, uint32_t left) {
    if (left == MC_ABSENT || symbols[left].next == MC_ABSENT)
        return MC_ABSENT;
    uint32_t pair[] = {symbols[left].piece.id, symbols[symbols[left].next].piece.id};
    return mc_string_table_find(&model->bpe.ranks, pair, sizeof pair);
}

static void propose(const mc_subwords *model, const symbol *symbols, uint32_t left, mc_buffer *heap) {
    uint32_t rank = rank_of(model, symbols, left);
    if (rank != MC_ABSENT)
        heap_push(heap, (candidate)rank << 32 | left);
}

/* Without an unknown token, a character that the vocabulary lacks is left out. */
static void list_characters(const mc_subwords *model, const mc_word *word, mc_buffer *list) {
    bool after_unknown = false;
    for (uint32_t i = 0; i < word->length && !list->failed; i++) {
        uint32_t id = mc_word_find(word, i, i + 1, &model->vocabulary);
        uint32_t count = (uint32_t)MC_LENGTH(list, symbol);
        bool unknown = id == MC_ABSENT;
        if (unknown && model->unknown_id == MC_ABSENT)
            continue;
        if (unknown && after_unknown && model->bpe.fuse_unknown)
            MC_ITEMS(list, symbol)[count - 1].piece.end = i + 1;
        else
            MC_PUSH(list, symbol, {unknown ? model->unknown_id : id, i, i + 1}, count ? count - 1 : MC_ABSENT,
                    count + 1);
        after_unknown = unknown;
    }
}

static void split(const mc_subwords *model, mc_word *word) {
    if (model->bpe.ignore_merges) {
        uint32_t whole = mc_word_find(word, 0, word->length, &model->vocabulary);
        if (whole != MC_ABSENT) {
            mc_word_add_piece(word, whole, 0, word->length);
            return;
        }
    }
    mc_buffer *list = &word->scratch[0], *heap = &word->scratch[1];
    list_characters(model, word, list);
    symbol *symbols = MC_ITEMS(list, symbol);
    size_t count = MC_LENGTH(list, symbol);
    if (!count)
        return;
    symbols[count - 1].next = MC_ABSENT;
    for (uint32_t i = 0; i < count; i++)
        propose(model, symbols, i, heap);
    while (heap->size) {
        candidate due = heap_pop(heap);
        uint32_t rank = (uint32_t)(due >> 32), at = (uint32_t)due;
        if (rank_of(model, symbols, at) != rank) /* an earlier merge took one of the two */
            continue;
        symbol *left = &symbols[at], *right = &symbols[left->next];
        left->piece.id = model->bpe.merged_ids[rank];
        left->piece.end = right->piece.end;
        left->next = right->next;
        right->piece.id = MC_ABSENT;
        if (left->next != MC_ABSENT)
            symbols[left->next].previous = at;
        propose(model, symbols, left->previous, heap);
        propose(model, symbols, at, heap);
    }
    for (uint32_t at = 0; at != MC_ABSENT; at = symbols[at].next)
        mc_buffer_append(&word->pieces, &symbols[at].piece, sizeof(mc_subword));
}

/* A merge is written "a b", or ["a", "b"]. */
static mc_status read_merge(mc_subwords *model, const json_t *json, uint32_t rank, mc_buffer *joined,
                            mc_error *error) {
    mc_utf8 left = mc_fields_text(json_array_get(json, 0)), right = mc_fields_text(json_array_get(json, 1));
    mc_utf8 line = mc_fields_text(json);
    const char *space = line.data ? strchr(line.data, ' ') : NULL;
    if (space) {
        left = (mc_utf8){line.data, (size_t)(space - line.data)};
        right = (mc_utf8){space + 1, line.size - left.size - 1};
    }
    if (!left.data || !right.data)
        return mc_fail(error, MC_INVALID, "merge %u of the tokenizer is not two tokens", rank + 1);
    joined->size = 0;
    mc_buffer_append(joined, left.data, left.size);
    mc_buffer_append(joined, right.data, right.size);
    if (joined->failed)
        return mc_fail_memory(error);
    uint32_t pair[] = {mc_string_table_find(&model->vocabulary, left.data, left.size),
                       mc_string_table_find(&model->vocabulary, right.data, right.size)};
    model->bpe.merged_ids[rank] = mc_string_table_find(&model->vocabulary, joined->data, joined->size);
    if (pair[0] == MC_ABSENT || pair[1] == MC_ABSENT || model->bpe.merged_ids[rank] == MC_ABSENT)
        return mc_fail(error, MC_INVALID,
                       "the tokenizer's merge into \"%s\" needs a token that its vocabulary lacks",
                       joined->data);
    return mc_string_table_put(&model->bpe.ranks, pair, sizeof pair, rank, error);
}

static mc_status read_merges(mc_subwords *model, const json_t *merges, mc_error *error) {
    size_t count = json_array_size(merges);
    if (!json_is_array(merges) || count > MC_MAX_TOKEN_IDS)
        return mc_fail(error, MC_INVALID, "the tokenizer's merges are not a list of at most %d",
                       MC_MAX_TOKEN_IDS);
    model->bpe.merged_ids = calloc(count + 1, sizeof *model->bpe.merged_ids);
    if (!model->bpe.merged_ids)
        return mc_fail_memory(error);
    mc_buffer joined = {0};
    mc_status status = MC_OK;
    for (uint32_t rank = 0; rank < count && status == MC_OK; rank++)
        status = read_merge(model, json_array_get(merges, rank), rank, &joined, error);
    mc_buffer_free(&joined);
    return status;
}

mc_status mc_bpe_load(mc_subwords *model, json_t *json, mc_error *error) {
    const char *type;
    json_t *vocabulary, *merges, *dropout = NULL, *unknown = NULL, *prefix = NULL, *suffix = NULL;
    int fuse_unknown = false, byte_fallback = false, ignore_merges = false;
    MC_TRY(mc_fields_unpack(json, "BPE", error, "{s?s, s:o, s:o, s?o, s?o, s?o, s?o, s?b, s?b, s?b !}",
                            "type", &type, "vocab", &vocabulary, "merges", &merges, "dropout", &dropout,
                            "unk_token", &unknown, "continuing_subword_prefix", &prefix, "end_of_word_suffix",
                            &suffix, "fuse_unk", &fuse_unknown, "byte_fallback", &byte_fallback,
                            "ignore_merges", &ignore_merges));
    const char *lacking = NULL;
    if (json_number_value(dropout) != 0)
        lacking = "dropout";
    else if (json_string_length(prefix))
        lacking = "continuing_subword_prefix";
    else if (json_string_length(suffix))
        lacking = "end_of_word_suffix";
    else if (byte_fallback)
        lacking = "byte_fallback";
    if (lacking)
        return mc_fail(error, MC_UNSUPPORTED, "mcdrop lacks the option %s of the tokenizer's BPE", lacking);
    model->split = split;
    model->bpe.fuse_unknown = fuse_unknown;
    model->bpe.ignore_merges = ignore_merges;
    MC_TRY(mc_fields_vocabulary(vocabulary, &model->vocabulary, &model->id_count, error));
    if (json_is_string(unknown))
        MC_TRY(mc_subwords_set_unknown(model, json_string_value(unknown), error));
    return read_merges(model, merges, error);
}

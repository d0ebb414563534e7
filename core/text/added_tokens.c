#include "core/text/added_tokens.h"

#include <stdlib.h>

#include "core/base/sizes.h"
#include "core/text/unicode.h"

typedef struct {
    uint32_t id; /* MC_ABSENT at a node where no token ends */
    int single_word, lstrip, rstrip;
} token;

/* An entry of the file's list. */
typedef struct {
    token token;
    mc_utf8 content;
    int normalized;
    size_t place;
} entry;

static uint32_t follow(const mc_token_trie *trie, uint32_t node, int32_t code) {
    uint32_t edge[] = {node, (uint32_t)code};
    return mc_string_table_find(&trie->edges, edge, sizeof edge);
}

static const token *longest_at(const mc_token_trie *trie, mc_chars text, size_t start, size_t *end) {
    const token *longest = NULL;
    uint32_t node = 0;
    for (size_t at = start; at < text.count; at++) {
        node = follow(trie, node, text.at[at].code);
        if (node == MC_ABSENT)
            break;
        const token *here = &MC_ITEMS(&trie->nodes, token)[node - 1];
        if (here->id != MC_ABSENT) {
            longest = here;
            *end = at + 1;
        }
    }
    return longest;
}

static bool touches_word(mc_chars text, size_t start, size_t end) {
    return (start > 0 && mc_is_word(text.at[start - 1].code)) ||
           (end < text.count && mc_is_word(text.at[end].code));
}

bool mc_added_tokens_find(const mc_token_trie *trie, mc_chars text, size_t taken, size_t *position,
                          mc_subword *match) {
    if (!trie->nodes.size)
        return false;
    while (*position < text.count) {
        size_t start = *position, end = start + 1;
        const token *found = longest_at(trie, text, start, &end);
        *position = end;
        if (!found || (found->single_word && touches_word(text, start, end)))
            continue;
        if (found->lstrip) {
            start = mc_size_max(start, taken);
            while (start > taken && mc_is_whitespace(text.at[start - 1].code))
                start--;
        }
        if (found->rstrip) {
            end = mc_size_max(end, taken); /* what an earlier match absorbed is whitespace */
            while (end < text.count && mc_is_whitespace(text.at[end].code))
                end++;
        }
        if (start >= end)
            continue;
        *match = (mc_subword){found->id, (uint32_t)start, (uint32_t)end};
        return true;
    }
    return false;
}

static mc_status insert(mc_token_trie *trie, mc_chars pattern, token added, mc_error *error) {
    uint32_t node = 0;
    for (size_t i = 0; i < pattern.count; i++) {
        uint32_t edge[] = {node, (uint32_t)pattern.at[i].code};
        node = follow(trie, node, pattern.at[i].code);
        if (node != MC_ABSENT)
            continue;
        MC_PUSH(&trie->nodes, token, .id = MC_ABSENT);
        if (trie->nodes.failed)
            return mc_fail_memory(error);
        node = (uint32_t)MC_LENGTH(&trie->nodes, token);
        MC_TRY(mc_string_table_put(&trie->edges, edge, sizeof edge, node, error));
    }
    if (node)
        MC_ITEMS(&trie->nodes, token)[node - 1] = added;
    return MC_OK;
}

static mc_status add(mc_added_tokens *added, const entry *item, const mc_normalizer *normalizer,
                     mc_error *error) {
    mc_buffer raw = {0}, normalized = {0};
    mc_status status = mc_chars_decode(item->content, &raw, error);
    if (status == MC_OK && item->normalized) {
        status = mc_normalize(normalizer, mc_chars_of(&raw), &normalized, error);
        if (status == MC_OK)
            status = insert(&added->normalized, mc_chars_of(&normalized), item->token, error);
    } else if (status == MC_OK) {
        status = insert(&added->raw, mc_chars_of(&raw), item->token, error);
    }
    mc_buffer_free(&raw);
    mc_buffer_free(&normalized);
    return status;
}

static mc_status read_entry(json_t *json, entry *item, mc_error *error) {
    json_t *id;
    int special = false;
    item->normalized = -1;
    MC_TRY(mc_fields_unpack(json, "added token", error, "{s:o, s:s%, s?b, s?b, s?b, s?b, s?b !}", "id", &id,
                            "content", &item->content.data, &item->content.size, "single_word",
                            &item->token.single_word, "lstrip", &item->token.lstrip, "rstrip",
                            &item->token.rstrip, "normalized", &item->normalized, "special", &special));
    if (item->normalized < 0)
        item->normalized = !special;
    return mc_fields_id(id, item->content.data, &item->token.id, error);
}

static int compare_entries(const void *left, const void *right) {
    const entry *a = left, *b = right;
    if (a->token.id != b->token.id)
        return a->token.id < b->token.id ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

/* As in `tokenizers`, a token has its id in the model's vocabulary or else the next one after that
 * vocabulary, whatever the file says. */
static mc_status add_all(mc_added_tokens *added, json_t *list, entry *entries,
                         const mc_normalizer *normalizer, const mc_subwords *model, mc_error *error) {
    size_t count = json_array_size(list), next_id = model->id_count;
    for (size_t i = 0; i < count; i++) {
        entries[i].place = i;
        MC_TRY(read_entry(json_array_get(list, i), &entries[i], error));
    }
    qsort(entries, count, sizeof *entries, compare_entries);
    for (size_t i = 0; i < count; i++) {
        entry *item = &entries[i];
        if (!item->content.size)
            continue;
        item->token.id = mc_string_table_find(&model->vocabulary, item->content.data, item->content.size);
        if (item->token.id == MC_ABSENT)
            item->token.id = (uint32_t)next_id++;
        MC_TRY(add(added, item, normalizer, error));
    }
    added->id_count = next_id;
    return MC_OK;
}

mc_status mc_added_tokens_load(mc_added_tokens *added, json_t *list, const mc_normalizer *normalizer,
                               const mc_subwords *model, mc_error *error) {
    entry *entries = calloc(json_array_size(list) + 1, sizeof *entries);
    if (!entries)
        return mc_fail_memory(error);
    mc_status status = add_all(added, list, entries, normalizer, model, error);
    free(entries);
    return status;
}

void mc_added_tokens_free(mc_added_tokens *added) {
    mc_string_table_free(&added->raw.edges);
    mc_buffer_free(&added->raw.nodes);
    mc_string_table_free(&added->normalized.edges);
    mc_buffer_free(&added->normalized.nodes);
}

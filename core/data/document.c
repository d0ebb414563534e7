#include "core/data/document.h"

#include "core/data/features.h"
#include "core/signature/match.h"

static const char spaces[] = " \t\r\n";

static bool takes_windows(const mc_reader *reader) {
    return reader->options.encoder && mc_encoder_describe(reader->options.encoder)->window != 1;
}

/* Whether the list at the cursor holds several inputs, and is not one. */
static bool holds_inputs(const mc_reader *reader, mc_json json) {
    const mc_encoder *encoder = reader->options.encoder;
    size_t depth = 0;
    const char *at = json.at;
    for (; *at == '['; at += 1 + strspn(at + 1, spaces))
        depth++;
    if (!encoder)
        return true;
    if (*at == '{')
        return depth > (takes_windows(reader) ? 1 : 0);
    if (*at == '"' && (mc_only_feature(encoder, MC_FEATURE_TEXT) != MC_NOT_FOUND ||
                       mc_only_feature(encoder, MC_FEATURE_IMAGE) != MC_NOT_FOUND))
        return true;
    mc_shape nesting;
    if (!reader->shape || mc_json_tensor(&json, &(float){0}, 0, &nesting) != MC_OK)
        return depth > (takes_windows(reader) ? 2 : 1);
    return depth > 1 && !mc_tensor_is_single(&nesting, reader->shape);
}

/* Moves to the list, if the cursor is at {"inputs": [ */
static bool enter_request(mc_json *json) {
    static const char key[] = "\"inputs\"";
    if (mc_json_peek(json) != '{')
        return false;
    const char *at = json->at + 1 + strspn(json->at + 1, spaces);
    if (strncmp(at, key, strlen(key)) != 0)
        return false;
    at += strlen(key) + strspn(at + strlen(key), ": \t\r\n");
    if (*at == '[')
        json->at = at;
    return *at == '[';
}

mc_status mc_document_open(mc_document *document, mc_reader *reader, mc_error *error) {
    static const char *const extensions[] = {"json", NULL};
    mc_source *source = &reader->source;
    mc_text line;
    MC_TRY(mc_source_line(source, &line, error));
    mc_source_unread(source, line);
    mc_json_span span;
    mc_json first = mc_json_open(line.text, line.length, SIZE_MAX, error), rest = first;
    bool is_whole = mc_json_skip(&rest, &span) == MC_OK;
    bool is_alone = source->ended && line.text[line.length + strspn(line.text + line.length, spaces)] == '\0';
    bool lists_records = mc_json_peek(&first) == '[' && first.at[1 + strspn(first.at + 1, spaces)] == '{' &&
                         !takes_windows(reader);
    if (is_whole && !lists_records &&
        !(is_alone && (mc_has_extension(reader->info.path, extensions) || enter_request(&first))))
        return MC_OK;
    MC_TRY(mc_source_need(source, MC_MAX_ROW_BYTES, error));
    if (!source->ended)
        return mc_fail(
            error, MC_TOO_LARGE,
            "line %zu is not one whole row, and a JSON document may take only %d MiB; in JSON Lines each "
            "line is a row (jq -c '.[]' makes that of a list)",
            source->at.lines + 1, MC_MAX_ROW_BYTES >> 20);
    if (source->decoder.stuck)
        return mc_fail(error, MC_INVALID, "it is not %s text; give its encoding to {@encoding}",
                       source->decoder.encoding);
    document->cursor = rest = mc_json_open(mc_source_bytes(source), mc_source_left(source), SIZE_MAX, error);
    document->counted = mc_source_bytes(source);
    document->lines = source->at.lines + 1;
    document->is_open =
        mc_json_skip(&rest, &span) == MC_OK; /* or else it is JSON Lines with a bad first line */
    return MC_OK;
}

/* Moves to the next row, and clears `more` if there is none. */
static mc_status find_row(mc_document *document, const mc_reader *reader, bool *more) {
    mc_json *json = &document->cursor;
    for (;;) {
        if (!document->in_list) {
            *more = mc_json_peek(json) != '\0';
            document->in_request = enter_request(json);
            document->in_list = document->in_request || (*json->at == '[' && holds_inputs(reader, *json));
            document->items = 0;
            if (!document->in_list)
                return MC_OK;
        }
        MC_TRY(mc_json_next(json, ']', document->items++, more));
        if (*more)
            return MC_OK;
        if (document->in_request && mc_json_peek(json) != '}')
            return mc_json_unexpected(json, MC_JSON_BAD_VALUE, "nothing beside \"inputs\"");
        json->at += document->in_request;
        document->in_list = false;
    }
}

mc_status mc_document_next(mc_document *document, const mc_reader *reader, mc_text *row, size_t *line,
                           mc_error *error) {
    document->cursor.error = error;
    *row = (mc_text){0};
    bool more;
    MC_TRY(find_row(document, reader, &more));
    if (!more)
        return MC_OK;
    mc_json_span span;
    MC_TRY(mc_json_skip(&document->cursor, &span));
    for (; document->counted < span.begin; document->counted++)
        document->lines += *document->counted == '\n';
    document->row.size = 0;
    mc_buffer_append(&document->row, span.begin, (size_t)(span.end - span.begin));
    *row = (mc_text){document->row.data, document->row.size};
    *line = document->lines;
    return document->row.failed ? mc_fail_memory(error) : MC_OK;
}

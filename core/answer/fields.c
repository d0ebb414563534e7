/* Each field that an output can have has a slot, and the slots are in the order of an answer: the head's
 * plain fields, the common ones, the summaries of the head's, and the head's deterministic ones. */
#include "core/answer/fields.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <strings.h>

#include "core/answer/common.h"
#include "core/answer/tokens.h"

enum {
    COMMON_SLOTS = MC_MAX_HEAD_FIELDS,
    SUMMARY_SLOTS = COMMON_SLOTS + MC_MAX_COMMON_FIELDS,
    DETERMINISTIC_SLOTS = SUMMARY_SLOTS + MC_MAX_HEAD_FIELDS,
};
_Static_assert(DETERMINISTIC_SLOTS + MC_MAX_HEAD_FIELDS == MC_MAX_FIELDS, "a set has a bit for each");

static mc_field_set bit(size_t slot) {
    return (mc_field_set)1 << slot;
}

/* The output's fields whose requirements are met, given those that do not depend on the output. */
static mc_field_set fields_meeting(const mc_model_info *info, size_t index, unsigned met) {
    const mc_output_info *output = &info->outputs[index];
    if (index > 0)
        met &= ~(unsigned)MC_REQUIRES_DETECTOR;
    if (!output->head)
        return 0;
    met |= output->classes.count ? MC_REQUIRES_NAMES : 0;
    met |= output->class_count ? MC_REQUIRES_PROBABILITIES : MC_REQUIRES_VALUES;
    met |= mc_link_has_classes(output->head->link) ? MC_REQUIRES_CLASSES : 0;
    bool is_map = mc_output_is_map(output);
    mc_field_set set = 0;
    for (size_t i = 0; output->head->fields[i]; i++) {
        const mc_field *field = output->head->fields[i];
        assert(i < MC_MAX_HEAD_FIELDS);
        if (field->requirements & ~met)
            continue;
        set |= bit(field->group == MC_GROUP_DETERMINISTIC ? DETERMINISTIC_SLOTS + i : i);
        if (is_map && field->is_uncertainty)
            set |= bit(SUMMARY_SLOTS + i);
    }
    for (size_t i = 0; mc_common_fields[i].name; i++)
        if (!(mc_common_fields[i].requirements & ~met))
            set |= bit(COMMON_SLOTS + i);
    return set;
}

static size_t list_fields(const mc_model_info *info, size_t output, mc_field_set set,
                          mc_answer_field *fields) {
    size_t count = 0;
    for (; set; set &= set - 1) {
        int slot = __builtin_ctzll(set);
        bool is_common = slot >= COMMON_SLOTS && slot < SUMMARY_SLOTS;
        bool is_summary = slot >= SUMMARY_SLOTS && slot < DETERMINISTIC_SLOTS;
        const mc_field *field = is_common ? &mc_common_fields[slot - COMMON_SLOTS]
                                          : info->outputs[output].head->fields[slot % MC_MAX_HEAD_FIELDS];
        fields[count++] = (mc_answer_field){field, is_summary ? MC_GROUP_SUMMARY : field->group,
                                            (uint8_t)output, (uint8_t)slot};
    }
    return count;
}

size_t mc_fields_offered(const mc_model_info *info, size_t output, const mc_calibration *calibration,
                         mc_answer_field *fields) {
    unsigned met = MC_REQUIRES_A_PARAMETER |
                   (mc_calibration_has_labels(calibration) ? MC_REQUIRES_CALIBRATION : 0) |
                   (mc_detector_in_use(info, calibration) ? MC_REQUIRES_DETECTOR : 0);
    return list_fields(info, output, fields_meeting(info, output, met), fields);
}

size_t mc_fields_chosen(const mc_answer_context *context, size_t output, mc_answer_field *fields) {
    return list_fields(mc_model_describe(context->model), output, context->chosen[output], fields);
}

static unsigned requirements_met(const mc_answer_context *context) {
    return (mc_calibration_has_labels(context->guarantees.calibration) ? MC_REQUIRES_CALIBRATION : 0) |
           (context->guarantees.has_coverage ? MC_REQUIRES_COVERAGE : 0) |
           (context->guarantees.has_max_error ? MC_REQUIRES_MAX_ERROR : 0) |
           (context->request->detector ? MC_REQUIRES_DETECTOR : 0) |
           (context->request->tolerance > 0 ? MC_REQUIRES_TOLERANCE : 0) |
           (context->request->draws ? MC_REQUIRES_DRAWS : 0) | (context->top_k ? MC_REQUIRES_TOP_K : 0);
}

mc_status mc_field_check(const mc_answer_context *context, const mc_answer_field *field, mc_error *error) {
    static const struct {
        unsigned requirement;
        const char *parameter;
    } parameters[] = {{MC_REQUIRES_COVERAGE, "coverage"},
                      {MC_REQUIRES_MAX_ERROR, "max_error"},
                      {MC_REQUIRES_TOLERANCE, "tolerance"},
                      {MC_REQUIRES_DRAWS, "draws"},
                      {MC_REQUIRES_TOP_K, "top_k"}};
    unsigned missing = field->field->requirements & ~requirements_met(context);
    for (size_t i = 0; i < MC_COUNT(parameters); i++)
        if (missing & parameters[i].requirement)
            return mc_fail(error, MC_INVALID, "'%s' needs the parameter %s",
                           mc_field_flat_name(mc_model_describe(context->model), field).text,
                           parameters[i].parameter);
    return MC_OK;
}

const char *mc_group_name(mc_group group) {
    static const char *const names[MC_GROUP_COUNT] = {
        [MC_GROUP_TOP] = "top", [MC_GROUP_SUMMARY] = "summary", [MC_GROUP_DETERMINISTIC] = "deterministic"};
    return names[group];
}

mc_field_name mc_field_flat_name(const mc_model_info *info, const mc_answer_field *field) {
    mc_field_name name;
    const char *group = mc_group_name(field->group);
    int length = 0;
    if (info->output_count > 1 && !mc_field_is_of_input(field))
        length = snprintf(name.text, sizeof name.text, "%.256s.", info->outputs[field->output].name);
    snprintf(name.text + length, sizeof name.text - (size_t)length, "%s%s%s", group ? group : "",
             group ? "_" : "", field->field->name);
    return name;
}

/* The rest of `text` after `word`, in any letter case, or NULL. */
static const char *after(const char *text, const char *word) {
    size_t length = strlen(word);
    return strncasecmp(text, word, length) == 0 ? text + length : NULL;
}

/* A field goes by "class", and one of a group by "deterministic", "deterministic.class" or
 * "deterministic_class". */
static bool goes_by(const mc_answer_field *field, const char *name) {
    if (field->group) {
        name = after(name, mc_group_name(field->group));
        if (!name || !*name)
            return name != NULL;
        if (*name != '.' && *name != '_')
            return false;
        name++;
    }
    name = after(name, field->field->name);
    return name && (!*name || (field->field->type == MC_FIELD_SET && strcasecmp(name, "_labels") == 0));
}

/* "OUTPUT" and "OUTPUT.NAME" are for that output alone. */
static bool is_named(const mc_model_info *info, const mc_answer_field *field, const char *name) {
    const char *rest = info->output_count > 1 && !mc_field_is_of_input(field)
                           ? after(name, info->outputs[field->output].name)
                           : NULL;
    if (rest && !*rest)
        return !(field->field->requirements & MC_REQUIRES_A_PARAMETER);
    return goes_by(field, name) || (rest && *rest == '.' && goes_by(field, rest + 1));
}

static mc_status refuse_name(const mc_answer_context *context, const char *name, mc_error *error) {
    const mc_model_info *info = mc_model_describe(context->model);
    const char *listed[MC_MAX_FIELDS];
    size_t listed_count = 0;
    mc_error_set(error, MC_INVALID, "fields names '%.80s', but this model's answers have only", name);
    for (size_t output = 0; output < info->output_count; output++) {
        mc_answer_field fields[MC_MAX_FIELDS];
        size_t count = mc_fields_offered(info, output, context->guarantees.calibration, fields);
        for (size_t i = 0; i < count; i++) {
            const char *key = fields[i].group ? mc_group_name(fields[i].group) : fields[i].field->name;
            size_t seen = 0;
            while (seen < listed_count && strcmp(listed[seen], key) != 0)
                seen++;
            if (seen < listed_count || listed_count == MC_MAX_FIELDS)
                continue;
            mc_error_set(error, MC_INVALID, "%s%s %s", error->message, listed_count ? "," : "", key);
            listed[listed_count++] = key;
        }
    }
    return MC_INVALID;
}

static mc_status choose_named(mc_answer_context *context, const char *name, mc_error *error) {
    const mc_model_info *info = mc_model_describe(context->model);
    if (strcasecmp(name, "tokens") == 0 && mc_model_tags_tokens(info)) {
        context->tokens = true;
        return MC_OK;
    }
    bool found = false;
    for (size_t output = 0; output < info->output_count; output++) {
        mc_answer_field fields[MC_MAX_FIELDS];
        size_t count = mc_fields_offered(info, output, context->guarantees.calibration, fields);
        for (size_t i = 0; i < count; i++) {
            if (!is_named(info, &fields[i], name))
                continue;
            MC_TRY(mc_field_check(context, &fields[i], error));
            context->chosen[output] |= bit(fields[i].slot);
            found = true;
        }
    }
    return found ? MC_OK : refuse_name(context, name, error);
}

/* top_k puts its fields in place of those that have an entry for each class. */
static void make_room_for_top(mc_answer_context *context, size_t output, bool fields_are_named) {
    mc_answer_field fields[MC_MAX_FIELDS];
    const mc_head *head = mc_model_describe(context->model)->outputs[output].head;
    size_t count = mc_fields_chosen(context, output, fields);
    mc_field_set kept = 0;
    for (size_t i = 0; i < count; i++) {
        const mc_field *field = fields[i].field;
        bool by_class = field->extent == MC_BY_VALUE ||
                        (field->extent == MC_BY_POSITION && !mc_link_has_classes(head->link));
        bool is_vector = by_class && field->type == MC_FIELD_FLOAT && fields[i].group != MC_GROUP_SUMMARY;
        if (fields_are_named ? fields[i].group == MC_GROUP_TOP : !is_vector)
            kept |= bit(fields[i].slot);
    }
    context->chosen[output] = kept;
}

mc_status mc_fields_choose(mc_answer_context *context, const char *names, mc_error *error) {
    const mc_model_info *info = mc_model_describe(context->model);
    bool ranks = false;
    context->tokens = !names;
    for (size_t output = 0; output < info->output_count; output++) {
        context->chosen[output] = fields_meeting(info, output, requirements_met(context));
        if (context->top_k && info->outputs[output].class_count) {
            make_room_for_top(context, output, names);
            ranks = true;
        } else if (names) {
            context->chosen[output] = 0;
        }
    }
    if (context->top_k && !ranks)
        return mc_fail(error, MC_INVALID, "top_k ranks classes, and this model is a regression");
    if (!names)
        return MC_OK;
    for (names += strspn(names, ", "); *names; names += strspn(names, ", ")) {
        char name[sizeof(mc_field_name)];
        size_t length = strcspn(names, ","), kept = length;
        while (names[kept - 1] == ' ')
            kept--;
        snprintf(name, sizeof name, "%.*s", (int)mc_size_min(kept, sizeof name - 1), names);
        MC_TRY(choose_named(context, name, error));
        names += length;
    }
    for (size_t output = 0; output < info->output_count; output++)
        if (context->chosen[output])
            return MC_OK;
    return mc_fail(error, MC_INVALID, "fields names no statistic; give some, as in fields=%s",
                   info->outputs[0].class_count ? "mean_probabilities,mutual_information" : "mean,std");
}

mc_shape mc_field_shape(const mc_answer_field *field, const mc_head *head, const mc_shape *mean,
                        int64_t samples, int64_t top_k) {
    mc_extent extent = field->group == MC_GROUP_SUMMARY ? MC_SCALAR : field->field->extent;
    if (extent == MC_SCALAR)
        return (mc_shape){0};
    mc_shape shape = *mean;
    if (head->link == MC_LINK_IDENTITY)
        shape = MC_SHAPE(mc_shape_is_dynamic(mean) ? MC_DYNAMIC : (int64_t)mc_shape_count(mean));
    int64_t *last = &shape.dims[shape.rank - 1];
    if (extent == MC_BY_POSITION && mc_link_has_classes(head->link))
        return mc_shape_without(&shape, shape.rank - 1);
    if (extent == MC_BY_PAIR)
        return mc_shape_with(&shape, shape.rank, 2);
    if (extent == MC_BY_SAMPLE)
        return mc_shape_with(&shape, 0, samples);
    if (extent == MC_BY_RANK && top_k < *last)
        *last = top_k;
    return shape;
}

const void *mc_field_values(const mc_answer_field *field, const mc_answer_context *context,
                            const mc_prediction *predictions, mc_buffer *scratch) {
    const mc_prediction *prediction = &predictions[field->output];
    if (field->field->compute)
        return field->field->compute(&(mc_field_source){context, field->output, prediction, scratch});
    const float *values = *mc_field_array(field->field, prediction);
    if (field->group != MC_GROUP_SUMMARY)
        return values;
    float *mean = (void *)mc_buffer_reserve(scratch, sizeof *mean);
    double sum = 0;
    for (size_t i = 0; i < prediction->layout.positions; i++)
        sum += values[i];
    if (mean)
        *mean = prediction->layout.positions ? (float)(sum / (double)prediction->layout.positions) : NAN;
    return mean;
}

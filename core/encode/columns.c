#include "core/encode/columns.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "core/base/sizes.h"

enum { MAX_DEPTH = 16, MAX_OPERATIONS = 1 << 26 };

/* ---- Reading */

static mc_status read_steps(mc_row_transform *transform, mc_column_recipe *column, const json_t *entry,
                            mc_error *error) {
    const json_t *steps = mc_entry_get(entry, "steps");
    if (steps && !json_is_array(steps))
        return mc_fail(error, MC_INVALID, "\"steps\" must be a list");
    if (json_array_size(steps) == 0)
        return MC_OK;
    column->steps = calloc(json_array_size(steps), sizeof *column->steps);
    if (!column->steps)
        return mc_fail_memory(error);
    for (size_t i = 0; i < json_array_size(steps); i++) {
        mc_transform *step = &column->steps[column->step_count++];
        MC_TRY(mc_transform_read(step, json_array_get(steps, i), column->width, error));
        if (mc_transform_is(step, "date") && (i > 0 || column->member_count))
            return mc_fail(error, MC_INVALID, "date must be the first step of a feature");
        column->width = step->out_width;
        column->room = mc_size_max(column->room, step->in_width + step->out_width);
        transform->operations += step->out_width + (step->kind->apply ? step->lists[0].count : 0);
        if (transform->operations > MAX_OPERATIONS)
            return mc_fail(error, MC_TOO_LARGE, "a row takes more than %d operations", MAX_OPERATIONS);
    }
    return MC_OK;
}

/* Whether its first step takes the feature's value as it came, which may be a text. */
static bool converts_first(const mc_column_recipe *column) {
    if (column->step_count == 0)
        return false;
    const mc_transform_kind *kind = column->steps[0].kind;
    assert(kind);
    return kind->convert;
}

static mc_status read_feature(mc_row_transform *transform, mc_column_recipe *column, json_t *entry,
                              mc_error *error) {
    mc_feature feature = {json_string_value(entry), .kind = MC_FEATURE_NUMBER};
    column->width = column->room = 1;
    transform->operations++;
    if (!feature.name) {
        MC_TRY(mc_entry_check(entry, "feature|steps", error));
        MC_TRY(mc_entry_require(entry, "feature", error));
        MC_TRY(mc_entry_text(entry, "feature", &feature.name, error));
        MC_TRY(mc_feature_blame(feature.name, read_steps(transform, column, entry, error), error));
    }
    if (converts_first(column))
        feature.kind = mc_transform_is(column->steps, "date") ? MC_FEATURE_DATE : MC_FEATURE_CATEGORY;
    return mc_features_add(&transform->features, feature, &column->feature, error);
}

static mc_status read_group(mc_row_transform *transform, mc_column_recipe *group, const json_t *entry,
                            int depth, mc_error *error) {
    const json_t *members = mc_entry_get(entry, "columns");
    if (json_array_size(members) == 0)
        return mc_fail(error, MC_INVALID, "\"columns\" must be a list of at least one");
    if (depth == MAX_DEPTH)
        return mc_fail(error, MC_TOO_LARGE, "groups of columns are nested more than %d deep", MAX_DEPTH);
    group->members = calloc(json_array_size(members), sizeof *group->members);
    if (!group->members)
        return mc_fail_memory(error);
    for (size_t i = 0; i < json_array_size(members); i++) {
        json_t *item = json_array_get(members, i);
        mc_column_recipe *member = &group->members[group->member_count++];
        if (mc_entry_get(item, "columns")) {
            MC_TRY(mc_entry_check(item, "columns|steps", error));
            MC_TRY(read_group(transform, member, item, depth + 1, error));
        } else {
            MC_TRY(read_feature(transform, member, item, error));
        }
        group->room = mc_size_max(group->room, group->width + member->room);
        group->width += member->width;
        if (group->width > MC_MAX_ROW_WIDTH)
            return mc_fail(error, MC_TOO_LARGE, "the columns give more than %d numbers", MC_MAX_ROW_WIDTH);
    }
    return read_steps(transform, group, entry, error);
}

/* Each is optional until a column uses it. */
static mc_status read_order(mc_features *features, const json_t *names, mc_error *error) {
    if (names && !json_is_array(names))
        return mc_fail(error, MC_INVALID, "\"features\" must be a list of names");
    for (size_t i = 0, position; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i));
        if (!name)
            return mc_fail(error, MC_INVALID, "\"features\" must be a list of names");
        MC_TRY(mc_features_add(features, (mc_feature){name, .optional = true}, &position, error));
        if (position != i)
            return mc_fail(error, MC_INVALID, "the feature '%.200s' is named twice", name);
    }
    return MC_OK;
}

static void gather_facts(mc_row_transform *transform, mc_column_recipe *column, bool is_filled) {
    for (size_t i = 0; i < column->step_count; i++)
        is_filled |= column->steps[i].fills_missing;
    column->nullable = is_filled;
    for (size_t i = 0; i < column->member_count; i++)
        gather_facts(transform, &column->members[i], is_filled);
    if (column->member_count)
        return;
    mc_feature_facts *facts = &transform->facts[column->feature];
    facts->nullable &= is_filled;
    if (!facts->categories && column->step_count && mc_transform_is(column->steps, "lookup"))
        facts->categories = &column->steps[0].lookup;
}

static bool is_identity(const mc_row_transform *transform) {
    const mc_column_recipe *root = &transform->root;
    for (size_t i = 0; i < root->member_count; i++)
        if (root->members[i].member_count || root->members[i].step_count || root->members[i].feature != i)
            return false;
    return root->step_count == 0 && root->member_count == transform->features.count;
}

mc_status mc_row_transform_read(mc_row_transform *transform, json_t *entry, mc_error *error) {
    MC_TRY(read_order(&transform->features, mc_entry_get(entry, "features"), error));
    size_t listed = transform->features.count;
    MC_TRY(read_group(transform, &transform->root, entry, 0, error));
    if (listed && transform->features.count > listed)
        return mc_fail(error, MC_INVALID, "a column uses '%.200s', which is not among the features",
                       transform->features.items[listed].name);
    assert(transform->features.count > 0);
    transform->facts = calloc(transform->features.count, sizeof *transform->facts);
    if (!transform->facts)
        return mc_fail_memory(error);
    for (size_t i = 0; i < transform->features.count; i++)
        transform->facts[i].nullable = true;
    gather_facts(transform, &transform->root, false);
    transform->is_identity = is_identity(transform);
    return MC_OK;
}

static void free_column(mc_column_recipe *column) {
    for (size_t i = 0; i < column->member_count; i++)
        free_column(&column->members[i]);
    for (size_t i = 0; i < column->step_count; i++)
        mc_transform_free(&column->steps[i]);
    free(column->members);
    free(column->steps);
}

void mc_row_transform_free(mc_row_transform *transform) {
    free_column(&transform->root);
    mc_features_free(&transform->features);
    free(transform->facts);
}

/* ---- Applying */

typedef struct {
    const mc_row_transform *transform;
    const mc_raw *cells;
    size_t stride;
    mc_buffer *spare;
    mc_error *error;
} row_input;

static mc_status apply_steps(const mc_column_recipe *column, size_t first, double *x, mc_error *error) {
    for (size_t i = first; i < column->step_count; i++)
        MC_TRY(mc_transform_apply(&column->steps[i], x, error));
    return MC_OK;
}

static mc_status apply_feature(const row_input *input, const mc_column_recipe *column, double *x) {
    mc_error *error = input->error;
    mc_scalar value;
    MC_TRY(mc_scalar_read(&input->cells[column->feature * input->stride], input->spare, &value, error));
    bool converts = converts_first(column);
    if (converts)
        MC_TRY(column->steps[0].kind->convert(column->steps, &value, x, error));
    else if (value.kind == MC_SCALAR_MISSING)
        *x = NAN;
    else if (!mc_scalar_number(&value, x))
        return mc_fail(error, MC_INVALID, "%s is not a number", mc_scalar_format(&value).text);
    if (isnan(*x) && !column->nullable)
        return mc_fail(error, MC_INVALID, "the value is %s, and the model can't fill one in",
                       value.kind == MC_SCALAR_MISSING ? "missing" : "unknown");
    return apply_steps(column, converts ? 1 : 0, x, error);
}

/* The first feature among those that give the number at `index` of a column's result. */
static const char *name_behind(const mc_row_transform *transform, const mc_column_recipe *column,
                               size_t index) {
    while (column->member_count) {
        for (size_t i = 0; i < column->step_count; i++)
            if (column->steps[i].in_width != column->steps[i].out_width)
                index = 0;
        for (column = column->members; index >= column->width; column++)
            index -= column->width;
    }
    return transform->features.items[column->feature].name;
}

static mc_status apply_column(const row_input *input, const mc_column_recipe *column, double *x) {
    if (column->member_count == 0)
        return mc_feature_blame(input->transform->features.items[column->feature].name,
                                apply_feature(input, column, x), input->error);
    double *next = x;
    for (size_t i = 0; i < column->member_count; i++) {
        MC_TRY(apply_column(input, &column->members[i], next));
        next += column->members[i].width;
    }
    mc_status status = apply_steps(column, 0, x, input->error);
    if (status == MC_OK)
        return MC_OK;
    return mc_fail(input->error, status, "the columns from '%.200s' on: %s",
                   name_behind(input->transform, column, 0), input->error->message);
}

mc_status mc_row_transform_apply(const mc_row_transform *transform, const mc_raw *cells, size_t stride,
                                 double *row, mc_buffer *spare, mc_error *error) {
    MC_TRY(apply_column(&(row_input){transform, cells, stride, spare, error}, &transform->root, row));
    for (size_t i = 0; i < transform->root.width; i++)
        if (!(fabs(row[i]) <= FLT_MAX))
            return mc_fail(error, MC_INVALID, "'%.200s': the value is %s",
                           name_behind(transform, &transform->root, i),
                           isnan(row[i]) ? "missing after its transforms" : "past a float's range of 3.4e38");
    return MC_OK;
}

/* Follows each column through its steps. */
#include "core/encode/origin.h"

#include <stdlib.h>

#include "core/encode/recipe.h"

static mc_column_origin changed(mc_column_origin from, mc_origin_kind kind) {
    return (mc_column_origin){from.kind == MC_ORIGIN_CODE ? MC_ORIGIN_CODE : kind, from.name, 1, 0};
}

static mc_column_origin mixture(const mc_column_origin *columns, size_t count) {
    mc_column_origin all = changed(columns[0], MC_ORIGIN_DERIVED);
    for (size_t i = 1; i < count; i++) {
        if (columns[i].kind != MC_ORIGIN_CODE)
            all.kind = MC_ORIGIN_DERIVED;
        if (columns[i].name != all.name)
            all.name = NULL;
    }
    return all;
}

/* In place. It goes backwards, since a step may give several numbers for each. */
static void follow_step(const mc_transform *step, mc_column_origin *columns) {
    mc_column_origin all = mixture(columns, step->in_width);
    for (size_t i = step->out_width; i-- > 0;) {
        if (step->kind->mixes) {
            columns[i] = all;
            continue;
        }
        mc_column_origin from = columns[i / (step->out_width / step->in_width)];
        if (step->kind->origin != MC_ORIGIN_NUMBER) {
            from = changed(from, step->kind->origin);
        } else if (from.kind == MC_ORIGIN_NUMBER && mc_transform_is(step, "scale")) {
            from.offset += from.scale * mc_each_at(&step->offset, i);
            from.scale *= mc_each_at(&step->scale, i);
        }
        columns[i] = from;
    }
}

static void follow_column(const mc_features *features, const mc_column_recipe *column,
                          mc_column_origin *columns) {
    if (column->member_count == 0)
        columns[0] = (mc_column_origin){MC_ORIGIN_NUMBER, features->items[column->feature].name, 1, 0};
    for (size_t i = 0, width = 0; i < column->member_count; width += column->members[i++].width)
        follow_column(features, &column->members[i], columns + width);
    for (size_t i = 0; i < column->step_count; i++)
        follow_step(&column->steps[i], columns);
}

mc_status mc_recipe_trace(mc_recipe *recipe, const mc_encoder *encoder, mc_error *error) {
    const mc_table_recipe *table = &recipe->table;
    const mc_column_recipe *root = &table->transform.root;
    bool is_table = recipe->kind == &mc_recipe_table;
    recipe->origin = (mc_port_origin){.columns_first = table->columns_first,
                                      .is_image = recipe->kind == &mc_recipe_image,
                                      .is_text = recipe->kind == &mc_recipe_text};
    if (!is_table && encoder->features.items[recipe->feature].kind != MC_FEATURE_NUMBER)
        return MC_OK;
    if (!is_table && (recipe->kind != &mc_recipe_tensor || encoder->signature->inputs.count == 1))
        return MC_OK;
    mc_column_origin *columns = calloc(root->room + 1, sizeof *columns);
    if (!columns)
        return mc_fail_memory(error);
    recipe->origin.columns = columns;
    recipe->origin.count = is_table ? root->width : 1;
    if (is_table)
        follow_column(&table->transform.features, root, columns);
    else
        follow_column(&encoder->features, &(mc_column_recipe){.feature = recipe->feature}, columns);
    for (size_t i = 0; is_table && table->pooling == MC_POOL_ROWS_SUM && i < root->width; i++)
        columns[i] = changed(columns[i], MC_ORIGIN_DERIVED);
    return MC_OK;
}

const mc_port_origin *mc_encoder_origin(const mc_encoder *encoder, size_t port) {
    assert(port < encoder->signature->inputs.count);
    const mc_port *wanted = &encoder->signature->inputs.items[port];
    const mc_recipe *recipe = encoder->recipes;
    while (recipe->port != wanted && recipe->text.mask != wanted && recipe->text.types != wanted)
        recipe++;
    return &recipe->origin;
}

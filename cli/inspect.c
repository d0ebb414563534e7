/* Shows a model, also one that can't be sampled yet. */
#include <stdio.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/features.h"
#include "config/spelling.h"
#include "core/base/sizes.h"
#include "core/json/print.h"
#include "server/api/describe.h"

enum { COLUMNS = 4, MAX_LISTED_NAMES = 20, MAX_COLUMN_WIDTH = 48 };

typedef struct {
    const char *cells[COLUMNS]; /* NULL after the last */
    mc_shape_text shape;
    char rate[16];
} table_row;

typedef void row_maker(const mc_model_info *info, size_t index, table_row *row);

static void print_padded(const char *text, int width) {
    mc_print_text(stdout, text);
    int padding = width - (int)strlen(text);
    printf("%*s", padding > 0 ? padding : 0, "");
}

static void print_table(const char *title, const table_row *heading, const mc_model_info *info, size_t count,
                        row_maker *make_row) {
    if (count)
        printf("\n%s\n", title);
    size_t widths[COLUMNS] = {0};
    for (int printing = 0; count && printing <= 1; printing++) {
        for (size_t line = 0; line <= count; line++) {
            table_row row = *heading;
            if (line)
                make_row(info, line - 1, &row);
            for (int i = 0; i < COLUMNS && row.cells[i]; i++) {
                widths[i] = mc_size_max(widths[i], mc_size_min(strlen(row.cells[i]), MAX_COLUMN_WIDTH));
                if (!printing)
                    continue;
                bool is_last = i + 1 == COLUMNS || !row.cells[i + 1];
                printf("  ");
                print_padded(row.cells[i], is_last ? 0 : (int)widths[i]);
            }
            if (printing)
                putchar('\n');
        }
    }
}

static void layer_row(const mc_model_info *info, size_t index, table_row *row) {
    const mc_layer *layer = &info->layers[index];
    *row = (table_row){{layer->name, layer->type, row->shape.text}, .shape = mc_shape_format(&layer->shape)};
}

static void site_row(const mc_model_info *info, size_t index, table_row *row) {
    const mc_site *site = &info->sites[index];
    *row = (table_row){{site->name, site->kind, row->rate, row->shape.text},
                       .shape = mc_shape_format(&site->shape)};
    snprintf(row->rate, sizeof row->rate, "%g", site->rate);
}

static void step_row(const mc_model_info *info, size_t index, table_row *row) {
    const mc_step_info *step = &info->steps[index];
    *row = (table_row){{step->layer ? step->layer : "", step->operation, row->shape.text, step->method},
                       .shape = mc_shape_format(&step->shape)};
}

static void print_input(const mc_signature *signature, const mc_port *port) {
    printf("Input         [");
    for (int axis = 0; axis < port->shape.rank; axis++) {
        fputs(axis ? ", " : "", stdout);
        if (port->shape.dims[axis] != MC_DYNAMIC)
            printf("%lld", (long long)port->shape.dims[axis]);
        else if (port->symbols[axis] && signature->inputs.count > 1)
            mc_print_text(stdout, signature->symbols.items[port->symbols[axis] - 1]);
        else
            putchar('?');
    }
    putchar(']');
    if (signature->inputs.count > 1) {
        printf(", %s, named ", mc_dtype_name(port->type));
        mc_print_text(stdout, port->name);
    }
    if (port->token_count)
        printf(", token ids below %zu", port->token_count);
    putchar('\n');
}

static void print_output(const mc_model_info *info, size_t index) {
    const mc_output_info *output = &info->outputs[index];
    printf("Output        %s", mc_shape_format(&output->shape).text);
    if (info->output_count > 1) {
        printf(", %s, named ", mc_task_name(output->task));
        mc_print_text(stdout, output->name);
    }
    mc_output_form form = output->head ? mc_output_form_of(info, index) : (mc_output_form){0};
    printf("%s%s\n", form.is_map ? ", an answer for each position" : "",
           form.predicts_noise ? ", with its noise" : "");
    mc_print_names(stdout, "Classes       ", &output->classes, MAX_LISTED_NAMES);
    mc_print_names(stdout, "Targets       ", &output->targets, MAX_LISTED_NAMES);
}

static void print_summary(const mc_loaded *loaded, const mc_model_info *info) {
    printf("Model         ");
    mc_print_text(stdout, info->name);
    printf("\nVersion       %s\nFormat        %s\n", info->version, info->format);
    if (info->output_count == 1)
        printf("Task          %s\n", mc_task_name(info->outputs[0].task));
    for (size_t i = 0; i < info->signature->inputs.count; i++)
        print_input(info->signature, &info->signature->inputs.items[i]);
    for (size_t i = 0; i < info->output_count; i++)
        print_output(info, i);
    printf("Parameters    %zu\n", info->parameter_count);
    mc_print_names(stdout, "Features      ", &info->features, MAX_LISTED_NAMES);
    if (loaded->calibration && !mc_calibration_has_labels(loaded->calibration))
        printf("Calibration   %s, without labels\n", mc_calibration_version(loaded->calibration));
    else if (loaded->calibration)
        printf("Calibration   %s, of %u samples\n", mc_calibration_version(loaded->calibration),
               mc_calibration_samples(loaded->calibration));
    if (info->instruction_set)
        printf("Kernels       %s\n", info->instruction_set);
    if (info->notice[0]) {
        printf("Notice        ");
        mc_print_text(stdout, info->notice);
        putchar('\n');
    }
}

static void print_tables(const mc_model_info *info) {
    print_table("Layers", &(table_row){.cells = {"NAME", "TYPE", "OUTPUT"}}, info, info->layer_count,
                layer_row);
    print_table("Dropout sites", &(table_row){.cells = {"NAME", "KIND", "RATE", "MASK"}}, info,
                info->site_count, site_row);
    print_table("How it runs", &(table_row){.cells = {"LAYER", "OPERATION", "OUTPUT", "METHOD"}}, info,
                info->step_count, step_row);
}

static mc_status print_json(const mc_loaded *loaded, const mc_model_info *info, mc_error *error) {
    json_t *model = mc_describe_model(loaded, info->name), *layers = json_array(), *steps = json_array();
    for (const mc_layer *layer = info->layers; layer < info->layers + info->layer_count; layer++)
        mc_json_push(&layers, json_pack("{sososo}", "name", mc_json_text(layer->name), "type",
                                        mc_json_text(layer->type), "shape", mc_json_shape(&layer->shape)));
    for (const mc_step_info *step = info->steps; step < info->steps + info->step_count; step++)
        mc_json_push(&steps, json_pack("{sosssoss}", "layer", mc_json_text(step->layer ? step->layer : ""),
                                       "operation", step->operation, "shape", mc_json_shape(&step->shape),
                                       "method", step->method));
    mc_json_put(&model, "layers", layers);
    mc_json_put(&model, "steps", steps);
    mc_json_put(&model, "refusal",
                info->refusal ? mc_json_text(mc_spell_as_flags(info->refusal).text) : json_null());
    mc_json_put(&model, "notice", info->notice[0] ? mc_json_text(info->notice) : json_null());
    if (!model)
        return mc_fail_memory(error);
    mc_status status = mc_print_json(model, 7, error);
    putchar('\n');
    json_decref(model);
    return status;
}

int mc_command_inspect(const mc_settings *settings) {
    mc_loaded loaded;
    mc_error error;
    mc_status status = mc_load_to_describe(settings, &loaded, &error);
    if (status != MC_OK)
        return mc_exit_status(status, &error);
    const mc_model_info *info = mc_model_describe(loaded.model);
    if (settings->json) {
        status = print_json(&loaded, info, &error);
    } else {
        print_summary(&loaded, info);
        status = mc_print_features(info->encoder, &error);
        print_tables(info);
    }
    if (info->refusal && !settings->json) {
        fflush(stdout);
        fputs("\nThis model can't be sampled as it stands.\n", stderr);
        mc_print_message(info->refusal);
    }
    mc_loaded_free(&loaded);
    return mc_exit_status(status, &error);
}

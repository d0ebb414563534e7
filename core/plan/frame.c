#include "core/plan/frame.h"

#include <assert.h>
#include <string.h>

#include "core/base/memory.h"
#include "core/base/sizes.h"

enum { PREFIX, SAMPLED, MASKS, LINE_MASKS, SCRATCH, REGIONS };

/* In words of four bytes. */
static size_t region_words(const mc_needs *needs, size_t inputs, size_t rows, int region) {
    switch (region) {
    case PREFIX:
        return needs->prefix_floats * inputs;
    case SAMPLED:
        return needs->sampled_floats * rows;
    case SCRATCH:
        return mc_ceil_div(needs->scratch_bytes, sizeof(float));
    default:
        return mc_mask_room_words(needs->group_size, needs->mask_count, needs->mask_words, rows);
    }
}

/* Kernels may read MC_SLACK floats past the end. */
static size_t region_bytes(const mc_needs *needs, size_t inputs, size_t rows, int region) {
    return mc_round_up((region_words(needs, inputs, rows, region) + MC_SLACK) * sizeof(float), MC_CACHE_LINE);
}

size_t mc_frame_bytes(const mc_needs *needs, size_t inputs, size_t rows) {
    size_t bytes = 0;
    for (int region = 0; region < REGIONS; region++)
        bytes += region_bytes(needs, inputs, rows, region);
    return bytes;
}

void mc_frame_init(mc_frame *frame, const mc_plan *plan, const mc_binding *binding, size_t inputs,
                   size_t rows, void *memory) {
    assert(inputs <= MC_MAX_ROWS && rows <= MC_MAX_ROWS && (uintptr_t)memory % MC_CACHE_LINE == 0);
    void *starts[REGIONS];
    for (int region = 0; region < REGIONS; region++) {
        starts[region] = memory;
        memory = (char *)memory + region_bytes(&binding->needs, inputs, rows, region);
    }
    *frame = (mc_frame){.plan = plan,
                        .binding = binding,
                        .inputs = inputs,
                        .rows = rows,
                        .prefix = starts[PREFIX],
                        .sampled = starts[SAMPLED],
                        .masks = starts[MASKS],
                        .line_masks = starts[LINE_MASKS],
                        .scratch = starts[SCRATCH]};
}

/* Row 0 of a value that is not a constant. Its rows are [input][size] in the prefix, and
 * [input][sample][size] after it, with no gaps. */
static float *tensor(const mc_frame *frame, mc_value value) {
    const mc_step *step = &frame->plan->steps[value];
    assert(step->phase != MC_PHASE_CONSTANT);
    size_t offset = frame->binding->values[step->slot].offset;
    return step->phase == MC_PHASE_PREFIX ? frame->prefix + offset * frame->inputs
                                          : frame->sampled + offset * frame->rows;
}

static uint32_t *masks_of(const mc_frame *frame, mc_value value) {
    const mc_bound *bound = &frame->binding->values[value];
    return frame->masks + mc_mask_room_words(frame->binding->needs.group_size, bound->mask_index,
                                             bound->mask_offset, frame->rows);
}

static void draw_masks(mc_frame *frame, mc_samples samples) {
    const mc_graph *graph = frame->plan->graph;
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_node *node = &graph->nodes[value];
        if (!frame->plan->steps[value].has_masks)
            continue;
        mc_shape pattern = mc_dynamic_mask_shape(graph, node);
        mc_shape shape = mc_bound_mask_shape(frame->binding, node);
        mc_masks_draw(frame->plan->kernels, &node->dropout, &pattern, &shape, samples, masks_of(frame, value),
                      frame->line_masks);
    }
}

/* Runs one step on `count` inputs from `first` on, with `each` rows an input. */
static mc_status run_step(mc_frame *frame, mc_value value, size_t first, size_t count, size_t each,
                          bool dropping) {
    const mc_plan *plan = frame->plan;
    size_t failed_row = 0;
    mc_call call;
    mc_call_init(&call, plan, frame->binding, value);
    call.scratch = frame->scratch;
    call.failed_row = &failed_row;
    call.error = frame->error;

    /* An input's samples all read its one row of the prefix, so each input then needs a call of its own. */
    bool repeats = false;
    for (int i = 0; i < MC_MAX_INPUTS; i++)
        repeats |= each > 1 && plan->steps[call.node->inputs[i]].phase == MC_PHASE_PREFIX;
    call.rows = repeats ? each : count * each;

    const uint8_t *masks[MC_MAX_ROWS];
    if (dropping && call.node->dropout.rate > 0) {
        mc_masks_locate(masks_of(frame, value), frame->binding->values[value].mask_words, frame->drawn,
                        masks);
        /* The inputs of a block share their masks. */
        for (size_t row = each; row < call.rows; row++)
            masks[row] = masks[row - each];
        call.masks = masks;
    }
    for (size_t done = 0; done < count; done += repeats ? 1 : count) {
        for (int i = 0; i < MC_MAX_INPUTS; i++) {
            mc_value input = call.node->inputs[i];
            mc_phase phase = plan->steps[input].phase;
            if (phase == MC_PHASE_CONSTANT) {
                call.in[i].data = plan->steps[input].constant;
                continue;
            }
            size_t size = frame->binding->values[input].size;
            size_t row = phase == MC_PHASE_PREFIX ? first + done : done * each;
            call.in[i].stride = phase == MC_PHASE_SAMPLED || !repeats ? size : 0;
            call.in[i].data = tensor(frame, input) + row * size;
        }
        call.out = tensor(frame, value) + done * each * call.size;
        mc_status status = mc_helpers_run(frame->helpers, &call, frame->binding->values[value].cost);
        frame->failed_input = first + done + failed_row / each;
        MC_TRY(status);
    }
    return MC_OK;
}

static mc_status run_phase(mc_frame *frame, mc_phase phase, size_t first, size_t count, size_t samples) {
    const mc_graph *graph = frame->plan->graph;
    for (mc_value value = 1; value < graph->count; value++) {
        const mc_step *step = &frame->plan->steps[value];
        if (step->phase == phase && step->runs && (step->is_answered || !samples))
            MC_TRY(run_step(frame, value, first, count, samples ? samples : 1, samples > 0));
    }
    return MC_OK;
}

mc_status mc_frame_run_prefix(mc_frame *frame, const float *values, size_t count) {
    const mc_graph *graph = frame->plan->graph;
    const mc_ports *ports = &graph->signature.inputs;
    assert(count <= frame->inputs);
    for (size_t row = 0; row < count; row++) {
        frame->failed_input = row;
        for (size_t i = 0; i < ports->count; i++) {
            size_t size = frame->binding->values[graph->inputs[i]].size;
            MC_TRY(mc_port_check_values(&ports->items[i], values, size, frame->error));
            memcpy(tensor(frame, graph->inputs[i]) + row * size, values, size * sizeof(float));
            values += size;
        }
    }
    return run_phase(frame, MC_PHASE_PREFIX, 0, count, 0);
}

mc_status mc_frame_run_block(mc_frame *frame, size_t first, size_t count, mc_samples samples) {
    assert(first + count <= frame->inputs && count * mc_size_max(1, samples.count) <= frame->rows);
    if (samples.count) {
        if (!frame->drawn.count || !mc_masks_are_shared(frame->drawn, samples))
            draw_masks(frame, samples);
        frame->drawn = samples;
    }
    return run_phase(frame, MC_PHASE_SAMPLED, first, count, samples.count);
}

const float *mc_frame_output(const mc_frame *frame, size_t output) {
    return tensor(frame, frame->plan->graph->outputs[output]);
}

const float *mc_frame_hidden(const mc_frame *frame, size_t output, size_t first, size_t row) {
    mc_value value = frame->plan->graph->outputs[output];
    if (frame->plan->steps[value].phase == MC_PHASE_PREFIX)
        row += first;
    return tensor(frame, value) + row * frame->binding->values[value].size;
}

#include "core/image/image.h"

#include "core/image/decoder.h"
#include "core/image/resizer.h"

typedef struct {
    const mc_image_decoder *decoder;
    mc_image_header header;
    mc_resize_plan plan;
} encoding;

static mc_status prepare(encoding *job, const void *file, size_t size, const mc_image_options *options,
                         mc_error *error) {
    MC_TRY(mc_image_find_decoder(file, size, &job->decoder, error));
    MC_TRY(job->decoder->read_header(file, size, &job->header, error));
    return mc_resize_plan_init(&job->plan, &job->header, options, error);
}

mc_status mc_image_probe(const void *file, size_t size, const mc_image_options *options, mc_image_info *info,
                         mc_error *error) {
    encoding job;
    MC_TRY(prepare(&job, file, size, options, error));
    const mc_resize_plan *plan = &job.plan;
    const mc_resize_axis *down = plan->transpose ? &plan->x : &plan->y;
    const mc_resize_axis *across = plan->transpose ? &plan->y : &plan->x;
    *info = (mc_image_info){
        .format = job.decoder->name,
        .size = {down->source, across->source},
        .output = {down->outputs, across->outputs},
        .tensor_floats = down->outputs * across->outputs * options->channels,
        .working_bytes = job.header.decoder_bytes + mc_resizer_bytes(plan),
        .seconds = job.header.decoder_seconds + mc_resizer_seconds(plan),
    };
    return MC_OK;
}

mc_status mc_image_encode(const void *file, size_t size, const mc_image_options *options, float *tensor,
                          mc_error *error) {
    encoding job;
    MC_TRY(prepare(&job, file, size, options, error));
    mc_resizer *resizer = mc_resizer_new(&job.plan, tensor);
    if (!resizer)
        return mc_fail_memory(error);
    mc_status status = job.decoder->decode(file, size, mc_resizer_take_row, resizer, error);
    mc_resizer_free(resizer);
    return status;
}

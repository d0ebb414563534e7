/* Takes any bytes through an inference, and checks that the reply is JSON and that no memory stays held.
 *
 * The first byte chooses the model (bits 0 and 1), the protocol (bits 2 and 3), and a content type for a form
 * or CSV (bit 4). A second line, if there is one and the protocol is the Open Inference Protocol, is binary
 * data. tests/fixtures/request/make.py made the models and seeds. */
#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "core/base/sizes.h"
#include "server/api/inference.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static mc_registered models[4];
static mc_budget budget;
static mc_thread_context thread;

static void set_up(void) {
    char *paths[] = {"tests/fixtures/request/small.onnx", "tests/fixtures/request/text.onnx",
                     "tests/fixtures/request/table", "tests/fixtures/request/window"};
    for (size_t i = 0; i < MC_COUNT(paths); i++) {
        char *arguments[] = {"--model",         paths[i],         "--samples=2",       "--max-samples=20",
                             "--max-inputs=30", "--max-steps=10", "--max-envelope=400"};
        mc_settings settings;
        mc_error error;
        if (mc_settings_read(MC_SERVE, MC_COUNT(arguments), arguments, &settings, &error) ||
            mc_served_load(&settings, &models[i].served, &error))
            abort();
        mc_settings_free(&settings);
        models[i].counts = mc_model_counts_new(1);
    }
    mc_budget_init(&budget, 64 << 20, 1);
    thread.worker = mc_worker_new();
}

static void check_reply(const mc_inference *inference) {
    mc_buffer text = {0};
    size_t binary_bytes = 0;
    if (inference->problem.kind)
        mc_problem_write(&text, &inference->problem, MC_ERRORS_OWN);
    for (size_t i = 0; i < inference->segment_count; i++) {
        mc_buffer_append(&text, inference->segments[i].bytes.data, inference->segments[i].bytes.size);
        binary_bytes += inference->segments[i].binary_bytes;
    }
    assert(inference->problem.kind || text.size <= inference->answer_bytes);
    assert(mc_problems[inference->problem.kind].status < 499);
    json_t *reply = json_loadb(text.data, text.size - binary_bytes, JSON_REJECT_DUPLICATES, NULL);
    assert(json_is_object(reply));
    json_decref(reply);
    mc_buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (!thread.worker)
        set_up();
    if (size == 0)
        return 0;
    const char *body = (const char *)data + 1, *line_end = memchr(body, '\n', size - 1);
    const mc_protocol *protocols[] = {&mc_predict_protocol, &mc_oip_protocol, &mc_platform_protocol,
                                      &mc_picture_protocol};
    const mc_protocol *protocol = protocols[data[0] >> 2 & 3];
    mc_inference inference;
    mc_inference_init(&inference, protocol, &models[data[0] & 3], &budget, 1);
    if (data[0] & 16)
        inference.content_type =
            protocol == &mc_platform_protocol ? "text/csv" : "multipart/form-data; boundary=b";
    else if (data[0] & 32)
        inference.content_type = "application/jsonlines";
    inference.platform.is_tensorflow_path = data[0] & 64;
    inference.oip.has_json_bytes = protocol == &mc_oip_protocol && line_end;
    inference.oip.json_bytes = line_end ? (size_t)(line_end + 1 - body) : 0;
    if (mc_inference_receive(&inference, body, size - 1) != MC_OK)
        abort();
    while (inference.stage != MC_STAGE_DONE)
        if (!mc_inference_step(&inference, &thread))
            mc_inference_advance(&inference, &thread);
    check_reply(&inference);
    mc_inference_free(&inference);
    assert(budget.used == 0);
    return 0;
}

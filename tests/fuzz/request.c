/* Takes any bytes through an inference, and checks that the reply is JSON and that no memory stays held.
 *
 * The first byte chooses the model (bit 0) and the protocol (bit 1). A second line, if there is one and the
 * protocol is the Open Inference Protocol, is binary data. tests/fixtures/request/make.py made the models and
 * seeds. */
#include <assert.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "server/api/inference.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct {
    mc_settings settings;
    mc_served *served;
} models[2];
static mc_budget budget;
static mc_thread_context thread;

static void set_up(void) {
    char *paths[] = {"tests/fixtures/request/small.onnx", "tests/fixtures/request/text.onnx"};
    for (int i = 0; i < 2; i++) {
        char *arguments[] = {"--model",         paths[i],         "--samples=2",       "--max-samples=20",
                             "--max-inputs=30", "--max-steps=10", "--max-envelope=400"};
        mc_error error;
        if (mc_settings_read(MC_SERVE, sizeof arguments / sizeof *arguments, arguments, &models[i].settings,
                             &error) ||
            mc_served_load(&models[i].settings, &models[i].served, &error))
            abort();
    }
    mc_budget_init(&budget, 64 << 20, 1);
    thread.worker = mc_worker_new();
}

static void check_reply(const mc_inference *inference) {
    mc_buffer text = {0};
    size_t binary_bytes = 0;
    if (inference->problem.kind)
        mc_problem_write(&text, &inference->problem, false);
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
    bool is_open_inference = data[0] & 2;
    mc_inference inference;
    mc_inference_init(&inference, is_open_inference ? &mc_oip_protocol : &mc_predict_protocol,
                      models[data[0] & 1].served, &budget, 1);
    inference.oip.has_json_bytes = is_open_inference && line_end;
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

#include <criterion/criterion.h>
#include <pthread.h>
#include <sys/wait.h>

#include "core/base/sizes.h"
#include "core/formats/keras/base/json.h"
#include "core/model/model.h"

enum { THREADS = 4, LOADS_PER_THREAD = 3, CLASSIFIER_PARAMETERS = 4 * 8 + 8 + 8 * 3 + 3 };

static void *count_good_loads(void *count) {
    for (int i = 0; i < LOADS_PER_THREAD; i++) {
        const char *path =
            i % 2 ? "tests/fixtures/keras/classifier.h5" : "tests/fixtures/keras/classifier.keras";
        mc_model *model;
        mc_error error;
        if (mc_model_load(path, &(mc_model_spec){0}, &model, &error) != MC_OK)
            continue;
        *(int *)count += mc_model_describe(model)->parameter_count == CLASSIFIER_PARAMETERS;
        mc_model_free(model);
    }
    return NULL;
}

Test(keras, threads_load_at_once_and_leave_no_child) {
    pthread_t threads[THREADS];
    int counts[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        cr_assert_eq(pthread_create(&threads[i], NULL, count_good_loads, &counts[i]), 0);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        cr_expect_eq(counts[i], LOADS_PER_THREAD);
    }
    cr_expect_eq(waitpid(-1, NULL, WNOHANG), -1);
}

/* The expected names are those of keras.src.utils.naming.to_snake_case. */
Test(keras, classes_are_named_as_in_a_zip) {
    const char *names[][2] = {
        {"Conv2D", "conv2d"},        {"Conv2DTranspose", "conv2d_transpose"},
        {"PReLU", "p_re_lu"},        {"LSTMCell", "lstm_cell"},
        {"SimpleRNN", "simple_rnn"}, {"MCDropout", "mc_dropout"},
        {"My_Layer", "my__layer"},
    };
    for (size_t i = 0; i < MC_COUNT(names); i++)
        cr_expect_str_eq(mc_keras_snake_case(names[i][0]).text, names[i][1]);
}

Test(keras, every_spelling_of_a_tuple_is_a_list) {
    mc_buffer text = {0};
    mc_buffer_puts(&text, "[{\"class_name\": \"__tuple__\", \"items\": [1]},"
                          " {\"class_name\": \"__tuple__\", \"config\": [1]},"
                          " {\"class_name\": \"__tuple__\", \"config\": {\"value\": [1]}}]");
    json_t *document, *expected = json_pack("[[f][f][f]]", 1.0, 1.0, 1.0);
    mc_error error;
    cr_assert_eq(mc_keras_json_parse(&text, &document, &error), MC_OK);
    cr_expect(json_equal(document, expected));
    json_decref(document);
    json_decref(expected);
    mc_buffer_free(&text);
}

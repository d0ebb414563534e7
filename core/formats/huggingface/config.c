#include "core/formats/huggingface/config.h"

#include <stdio.h>
#include <string.h>

#include "core/base/sizes.h"
#include "core/formats/huggingface/json_file.h"

/* Reads keys until the first failure, which it keeps. */
typedef struct {
    json_t *document; /* as the file has it */
    json_t *defaults;
    json_t *taken; /* holds the values that have left the document */
    mc_status status;
    mc_error *error;
} reader;

/* The key's value or else its default, or NULL. */
static json_t *take(reader *own, const char *key) {
    json_t *value = mc_hf_setting(own->document, key);
    if (!value)
        return mc_hf_setting(own->defaults, key);
    if (json_object_set(own->taken, key, value)) {
        own->status = mc_fail_memory(own->error);
        return NULL;
    }
    json_object_del(own->document, key);
    return value;
}

static void refuse(reader *own, const char *key, const char *wanted) {
    if (own->status == MC_OK)
        own->status = mc_fail(own->error, MC_INVALID, "in config.json, %s must be %s", key, wanted);
}

static int64_t take_count(reader *own, const char *key, int64_t least) {
    json_t *value = take(own, key);
    json_int_t count = json_integer_value(value);
    if (json_is_integer(value) && count >= least && count <= MC_HF_MAX_SIZE)
        return count;
    refuse(own, key, least ? "a whole number from 1 to 16777216" : "a whole number from 0 to 16777216");
    return 1;
}

/* A dropout rate, or an epsilon. */
static float take_fraction(reader *own, const char *key, float otherwise) {
    json_t *value = take(own, key);
    if (!value)
        return otherwise;
    double number = json_number_value(value);
    if (!json_is_number(value) || number < 0 || number >= 1)
        refuse(own, key, "a number that is at least 0 and below 1");
    return own->status == MC_OK ? (float)number : 0;
}

static mc_activation take_activation(reader *own, const char *key) {
    static const struct {
        const char *names;
        mc_activation activation;
    } known[] = {
        {"gelu gelu_python", {MC_GELU, 0, 0}},
        {"gelu_new gelu_fast gelu_accurate gelu_pytorch_tanh gelu_python_tanh", {MC_GELU_TANH, 0, 0}},
        {"relu", {MC_RELU, 0, 0}},
        {"relu6", {MC_CLIP, 0, 6}},
        {"leaky_relu", {MC_LEAKY_RELU, 0.01F, 0}},
        {"silu swish", {MC_SILU, 0, 0}},
        {"hardswish", {MC_HARD_SILU, 0, 0}},
        {"mish", {MC_MISH, 0, 0}},
        {"tanh", {MC_TANH, 0, 0}},
        {"sigmoid", {MC_SIGMOID, 0, 0}},
        {"linear", {MC_IDENTITY, 0, 0}},
    };
    const char *name = json_string_value(take(own, key));
    for (size_t i = 0; name && i < MC_COUNT(known); i++)
        if (mc_hf_is_listed(known[i].names, name))
            return known[i].activation;
    if (own->status == MC_OK)
        own->status =
            mc_fail(own->error, MC_UNSUPPORTED,
                    "config.json sets %s to %.60s, an activation that mcdrop lacks. " MC_HF_ONNX_ADVICE, key,
                    name ? name : "something other than a name");
    return (mc_activation){0};
}

static void read_encoder(reader *own, mc_hf_config *config) {
    const mc_hf_keys *keys = config->architecture->keys;
    config->width = take_count(own, keys->width, 1);
    config->layers = take_count(own, keys->layers, 0);
    config->heads = take_count(own, keys->heads, 1);
    config->inner_width = take_count(own, keys->inner_width, 1);
    config->activation = take_activation(own, keys->activation);
    config->epsilon = take_fraction(own, keys->epsilon, 1e-12F);
    config->hidden_rate = take_fraction(own, keys->hidden_rate, 0);
    config->attention_rate = take_fraction(own, keys->attention_rate, 0);
    config->head_rate = take_fraction(
        own, config->tags_tokens ? keys->token_head_rate : keys->sequence_head_rate, config->hidden_rate);
    config->projections_have_bias = true;
    config->head_size = config->width / config->heads;
    if (config->architecture->takes_images && mc_hf_setting(own->document, "head_dim"))
        config->head_size = take_count(own, "head_dim", 1);
    else if (config->width % config->heads)
        refuse(own, keys->width, "a multiple of the number of attention heads");
}

static void read_text(reader *own, mc_hf_config *config) {
    const mc_hf_architecture *architecture = config->architecture;
    config->text.vocabulary = take_count(own, "vocab_size", 1);
    config->text.positions = take_count(own, "max_position_embeddings", 1);
    config->text.embedding_width = config->width;
    if (json_object_get(own->defaults, "embedding_size"))
        config->text.embedding_width = take_count(own, "embedding_size", 1);
    if (architecture->has_type_embedding)
        config->text.types = take_count(own, "type_vocab_size", 1);
    if (!architecture->positions_after_padding)
        return;
    config->text.padding_id = take_count(own, "pad_token_id", 0);
    if (config->text.padding_id + 1 >= config->text.positions)
        refuse(own, "max_position_embeddings", "more than pad_token_id + 1");
}

static void read_image(reader *own, mc_hf_config *config) {
    config->image.channels = take_count(own, "num_channels", 1);
    const json_t *has_bias = take(own, "qkv_bias");
    config->projections_have_bias = !json_is_false(has_bias);
    if (!mc_hf_two_sizes(take(own, "image_size"), config->image.size))
        refuse(own, "image_size", "one or two whole numbers");
    if (!mc_hf_two_sizes(take(own, "patch_size"), config->image.patch))
        refuse(own, "patch_size", "one or two whole numbers");
    if (config->image.patch[0] > config->image.size[0] || config->image.patch[1] > config->image.size[1])
        refuse(own, "patch_size", "at most image_size");
}

/* Without a problem_type, transformers trains one label as a regression, and several as classes. */
static mc_task take_task(reader *own, const mc_hf_config *config) {
    static const char *const names[] = {[MC_TASK_CLASSIFICATION] = "single_label_classification",
                                        [MC_TASK_MULTILABEL] = "multi_label_classification",
                                        [MC_TASK_REGRESSION] = "regression"};
    json_t *type = take(own, "problem_type");
    if (!type)
        return config->labels == 1 ? MC_TASK_REGRESSION : MC_TASK_CLASSIFICATION;
    for (mc_task task = MC_TASK_CLASSIFICATION; json_is_string(type) && task <= MC_TASK_REGRESSION; task++)
        if (strcmp(json_string_value(type), names[task]) == 0)
            return task;
    refuse(own, "problem_type", "regression, single_label_classification or multi_label_classification");
    return MC_TASK_UNKNOWN;
}

static void read_labels(reader *own, mc_hf_config *config, mc_import *import) {
    json_t *labels = take(own, "id2label");
    config->labels = take_count(own, "num_labels", 1);
    if (labels)
        config->labels = (int64_t)json_object_size(labels);
    if (config->labels == 0)
        refuse(own, "id2label", "an object with a name for each class");
    import->task = take_task(own, config);
    mc_names *names = import->task == MC_TASK_REGRESSION ? &import->targets : &import->classes;
    for (size_t id = 0; id < json_object_size(labels) && own->status == MC_OK; id++) {
        char key[24], number[24];
        snprintf(key, sizeof key, "%zu", id);
        json_t *label = json_object_get(labels, key);
        snprintf(number, sizeof number, "%" JSON_INTEGER_FORMAT, json_integer_value(label));
        const char *name = json_is_integer(label) ? number : json_string_value(label);
        if (name)
            own->status = mc_names_add(names, name, strlen(name), own->error);
        else
            refuse(own, "id2label", "an object with a name for each of \"0\", \"1\" and so on");
    }
}

static const char *head_of_class(const char *class_name) {
    for (size_t i = 0; i < mc_hf_architecture_count; i++) {
        size_t length = strlen(mc_hf_architectures[i].class_name);
        if (strncmp(class_name, mc_hf_architectures[i].class_name, length) == 0)
            return class_name + length;
    }
    return "";
}

static mc_status choose_architecture(reader *own, mc_hf_config *config) {
    const char *type = json_string_value(take(own, "model_type"));
    const char *class_name = json_string_value(json_array_get(take(own, "architectures"), 0));
    MC_TRY(own->status);
    if (!type)
        return mc_fail(
            own->error, MC_INVALID,
            "config.json has no model_type, so it is not a model that transformers' save_pretrained wrote");
    for (size_t i = 0; i < mc_hf_architecture_count; i++)
        if (strcmp(type, mc_hf_architectures[i].model_type) == 0)
            config->architecture = &mc_hf_architectures[i];
    if (!config->architecture)
        return mc_fail(
            own->error, MC_UNSUPPORTED,
            "the architecture %.60s (%.100s) is not one that mcdrop reads from a folder: BERT, DistilBERT, "
            "RoBERTa, XLM-RoBERTa, CamemBERT, ELECTRA and ViT. " MC_HF_ONNX_ADVICE,
            type, class_name ? class_name : "no class");
    const char *heads = config->architecture->takes_images
                            ? "ForImageClassification"
                            : "ForSequenceClassification ForTokenClassification";
    const char *head = class_name ? head_of_class(class_name) : "";
    if (!mc_hf_is_listed(heads, head))
        return mc_fail(
            own->error, MC_UNSUPPORTED,
            "the model's class, under \"architectures\" in config.json, is %.100s, and mcdrop reads "
            "classifiers: %s%s. Fine-tune and save one of those. Or, for a head of your "
            "own: " MC_HF_ONNX_ADVICE,
            class_name ? class_name : "missing", config->architecture->class_name,
            config->architecture->takes_images ? heads
                                               : "ForSequenceClassification or ForTokenClassification");
    config->tags_tokens = strcmp(head, "ForTokenClassification") == 0;
    return MC_OK;
}

static mc_status read_all(reader *own, mc_import *import, mc_hf_config *config) {
    MC_TRY(choose_architecture(own, config));
    MC_TRY(mc_hf_config_refuse_options(own->document, own->error));
    if (json_object_update_new(own->defaults, json_loads(config->architecture->defaults, 0, NULL)))
        return mc_fail_memory(own->error);
    read_encoder(own, config);
    if (config->architecture->takes_images)
        read_image(own, config);
    else
        read_text(own, config);
    read_labels(own, config, import);
    MC_TRY(own->status);
    return mc_hf_config_check_rest(own->document, import);
}

mc_status mc_hf_config_read(json_t *document, mc_import *import, mc_hf_config *config) {
    *config = (mc_hf_config){0};
    reader own = {.document = document,
                  .defaults = json_loads(mc_hf_common_defaults, 0, NULL),
                  .taken = json_object(),
                  .error = import->error};
    mc_status status = own.defaults && own.taken ? read_all(&own, import, config) : mc_fail_memory(own.error);
    json_decref(own.defaults);
    json_decref(own.taken);
    return status;
}

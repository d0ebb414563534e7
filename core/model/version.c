/* Calibration files are bound to the hash, so it rests on the file and the spec, and never on how a release
 * translates them. A setting that is not given adds nothing, so a new setting changes no stored hash. The
 * order of a setting's entries, and the spelling of a rate, don't matter. */
#include "core/model/version.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

static uint64_t hash_setting(const char *name, uint64_t value) {
    return value ? XXH3_64bits_withSeed(name, strlen(name), value) : 0;
}

static uint64_t hash_spec(const mc_model_info *info, const mc_model_spec *spec) {
    uint64_t sum = 0;
    for (size_t i = 0; i < spec->layers.count; i++)
        sum += XXH3_64bits(spec->layers.items[i], strlen(spec->layers.items[i]));
    for (size_t i = 0; i < spec->dropouts.count; i++) {
        mc_assignment entry = mc_assignment_split(spec->dropouts.items[i]);
        uint64_t rate = (uint64_t)(strtof(entry.value, NULL) * 0x1p40F);
        sum += XXH3_64bits_withSeed(entry.key, (size_t)entry.key_length, rate);
    }
    for (size_t i = 0; i < spec->outputs.count; i++)
        sum += hash_setting(spec->outputs.items[i], (i + 1) << 8);
    for (size_t i = 1; i < info->output_count; i++)
        sum += hash_setting(info->outputs[i].name, info->outputs[i].task);
    return sum + hash_setting("aleatoric", spec->noise_form) + hash_setting("sites", spec->last_sites_only) +
           hash_setting("class axis", (uint64_t)spec->class_axis);
}

static void store_hash(mc_model_info *info, uint64_t hash) {
    snprintf(info->hash, sizeof info->hash, "%016" PRIx64, hash);
    memcpy(info->version, info->hash, sizeof info->version - 1);
}

void mc_model_set_version(mc_model_info *info, const mc_import *import) {
    uint64_t parts[] = {import->hash, info->outputs[0].task, hash_spec(info, import->spec)};
    store_hash(info, XXH3_64bits(parts, sizeof parts));
}

void mc_model_add_to_version(mc_model_info *info, const mc_model_info *member) {
    store_hash(info,
               XXH3_64bits_withSeed(member->hash, strlen(member->hash), strtoull(info->hash, NULL, 16)));
}

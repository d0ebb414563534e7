/* The inside of a model, for the sampler and for tests that build their own graphs. */
#pragma once

#include "core/model/model.h"
#include "core/plan/plan.h"

struct mc_model {
    mc_model_info info;
    mc_plan plan;
    double rarest_draw;    /* see mc_tolerance */
    mc_value own_values;   /* of its graph, until it is planned; any that follow are other members' */
    mc_model *next_member; /* of an ensemble: what is left of the others, which its graph points into */
    /* What `info` points to. */
    char *name, *refusal, *path;
    mc_encoder *encoder;
    bool observes;
    mc_observer observer;
    char *detector_text; /* until it is planned */
    mc_detector *detector;
    mc_output_info outputs[MC_MAX_OUTPUTS];
    mc_layer *layers;
    mc_site *sites;
    mc_step_info *steps;
};

/* Makes a model of an import whose graph is finished, and takes from the import what it keeps. */
mc_status mc_model_build(mc_import *import, const char *name, const mc_kernels *kernels, mc_model **model);
/* The last step of that, which an ensemble takes for all its members at once. */
mc_status mc_model_plan(mc_model *model, mc_error *error);

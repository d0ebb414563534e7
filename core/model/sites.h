/* A model's dropout sites: which are sampled, and at what rate. */
#pragma once

#include "core/model/build.h"

/* Applies the spec's rates and its choice of sites to a graph as its reader left it. The other sites keep
 * their numbers, and so their masks. */
mc_status mc_sites_apply_spec(mc_import *import);

/* Lists the sites in the model. The graph is not fused yet, so each site is still a node. */
mc_status mc_sites_list(mc_model *model, const mc_graph *graph);

/* Says that the model has no site, and what to do about it. */
mc_status mc_sites_refuse_none(const mc_import *import);

/* The settings that Vertex AI and SageMaker give a container. They are the weakest source. */
#pragma once

#include "config/settings.h"

/* Fills in what the user has left unset. Call it before the defaults are. */
mc_status mc_settings_read_platform(mc_settings *settings, mc_error *error);

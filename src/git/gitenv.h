/* Converts the settings that git takes from its environment to config entries. */
#pragma once

#include "git/gitconfig.h"

/* Reads GIT_CONFIG_COUNT, GIT_CONFIG_PARAMETERS, and those such as GIT_EDITOR. Fails only with -ENOMEM. */
int git_config_from_environment(struct git_config *config);

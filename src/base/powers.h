/* The calling thread's capabilities. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

#define POWER(capability) (UINT64_C(1) << (capability))

bool powers_include(uint64_t wanted);
/* Makes those of the permitted ones effective that are in the set, and no others. 0, or -1 and errno. */
int powers_use(uint64_t set);
/* The same, and gives the others up. */
int powers_keep(uint64_t set);
/* Gives all up, and every way for exec to bring one back. Without CAP_SETPCAP, the bounding set stays. */
int powers_renounce(void);

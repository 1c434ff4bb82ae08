/* --help and --list-presets. */
#pragma once

void print_help(void);
void print_presets(void);

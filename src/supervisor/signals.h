/* Signals as events of the loop. */
#pragma once

#include "base/loop.h"

/* Blocks these, a list that ends with 0, and has them read from a signalfd. Failed writes raise none either.
 */
int signals_take(struct watch *watch, struct loop *loop, const int *numbers,
                 void (*ready)(struct watch *, uint32_t), struct error *error);

/* This machine's own addresses, for the guard. Listing them is slow, so the list is kept until it changes. */
#pragma once

#include "base/address.h"
#include "base/memory.h"

/* It starts zeroed. */
struct interfaces {
        bool is_listed;
        int changes; /* while it is: a socket on which the kernel announces them, or -1 */
        VECTOR(struct address) addresses;
};

/* 1 if one of them has the address, or the IPv4 address inside it; else 0, or a negative errno. */
int interfaces_have(struct interfaces *interfaces, const struct address *address);
void interfaces_close(struct interfaces *interfaces);

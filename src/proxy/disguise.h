/* The ways to make a server take a request for another than the one that was judged. */
#pragma once

#include "proxy/http.h"

/* What it is in this request that does so, for a message; or NULL. */
const char *find_disguise(const struct http_head *head, struct span query);

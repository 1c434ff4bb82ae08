/* Takes the certificates out of PEM text, and nothing else. No I/O. */
#pragma once

#include "base/buffer.h"

/* The DER of the next certificate that is trusted for TLS servers. It replaces what `der` held. */
bool pem_take_certificate(struct span *text, struct buffer *der);
/* Appends each of those as a plain CERTIFICATE, which every program reads. */
void pem_copy_certificates(struct buffer *out, struct span text);

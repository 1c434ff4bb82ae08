/* What every parser here returns. They do no I/O, and consume from their span only when they are done. */
#pragma once

enum parsed {
        PARSE_BAD = -1,
        PARSE_MORE,
        PARSE_DONE
};

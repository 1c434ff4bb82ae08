#include "supervisor/signals.h"

#include <signal.h>
#include <sys/signalfd.h>

int signals_take(struct watch *watch, struct loop *loop, const int *numbers,
                 void (*ready)(struct watch *, uint32_t), struct error *error)
{
        sigset_t signals;

        sigemptyset(&signals);
        for (; *numbers; numbers++)
                sigaddset(&signals, *numbers);
        if (watch_start(watch, loop, signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), EPOLLIN, ready) < 0)
                return fail_errno(error, "cannot watch for signals");
        /* These two would only announce what a failed write says anyway. */
        sigaddset(&signals, SIGPIPE);
        sigaddset(&signals, SIGXFSZ);
        return sigprocmask(SIG_BLOCK, &signals, NULL) < 0 ? fail_errno(error, "cannot take the signals over")
                                                          : 0;
}

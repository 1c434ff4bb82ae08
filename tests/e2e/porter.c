/*
 * The first process of a test's container. Commands are its descendants, so they have exactly what runc gave
 * it; `runc exec` would do as much, but take ten times as long as most of them. container.c is the other end.
 */
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/packet.h"
#include "child.h"
#include "container.h"

enum {
        MAX_BYTES = 1 << 18,
        MAX_WORDS = 256
};

struct words {
        char bytes[MAX_BYTES];
        char *list[MAX_WORDS + 1];
};

static int receive_words(int channel, struct words *words)
{
        int fd, length = must(packet_receive(channel, words->bytes, MAX_BYTES - 1, &fd), "read", "a request");

        for (size_t at = 0, count = 0; at < (size_t)length && count < MAX_WORDS;
             at += strlen(words->bytes + at) + 1)
                words->list[count++] = words->bytes + at;
        return fd;
}

static void introduce_self(int channel)
{
        int pair[2];

        must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair), "make", "a socket pair");
        must(packet_send(channel, "", 1, pair[0]), "answer", "the test");
}

static _Noreturn void become_command(int channel)
{
        static struct words argv, environment;
        enum how how;
        int stdio[3];

        must(packet_receive(channel, &how, sizeof(how), &stdio[0]), "read", "a request");
        stdio[1] = receive_words(channel, &argv);
        stdio[2] = receive_words(channel, &environment);
        introduce_self(channel);
        take_stdio(stdio);
        execute_afresh(how, argv.list, environment.list);
}

static _Noreturn void see_through(int channel)
{
        int status;

        signal(SIGCHLD, SIG_DFL);
        pid_t command = must(fork(), "start", "a command");
        if (command == 0)
                become_command(channel);
        must(waitpid(command, &status, 0), "wait for", "a command");
        _exit(packet_send(channel, &status, sizeof(status), -1) < 0);
}

/*
 * As the interpreter of a script that says "#!porter FLAG", it runs cordon with that flag in front. A shell
 * would do, but for changing the variables, descriptors and signals that some tests are about.
 */
static _Noreturn void run_cordon(char **argv)
{
        char *flag = argv[1];

        argv[1] = argv[2];
        argv[2] = flag;
        must(execv(CONTAINER_PLAIN "/cordon", argv + 1), "run", "cordon");
        _exit(125);
}

int main(int argc, char **argv)
{
        char byte;
        int channel;

        if (argc > 2)
                run_cordon(argv);
        prctl(PR_SET_NAME, "cat"); /* tests know the first process by this name */
        signal(SIGCHLD, SIG_IGN);  /* the kernel reaps */
        introduce_self(STDIN_FILENO);
        while (packet_receive(STDIN_FILENO, &byte, 1, &channel) > 0) {
                if (must(fork(), "start", "a command") == 0)
                        see_through(channel);
                close(channel);
        }
        _exit(0);
}

/*
 * Relays between the caller's terminal and the command's own.
 *
 * Alone in the foreground, the command gets the keyboard at once. In a pipeline or in the background, the
 * keyboard may be another program's, so the command starts as a background job of its terminal. When it
 * reads, the kernel stops it, and only then do we take the keyboard.
 */
#pragma once

#include <termios.h>

#include "base/buffer.h"
#include "base/loop.h"

struct console;

struct terminal {
        struct console *console;
        int callers; /* or -1: then nothing here has any effect */
        struct watch outer, inner;
        struct buffer keys, output;
        struct termios found, ours;
        struct timer unread;

        bool is_stdin;
        bool is_alone;  /* it is both stdin and stdout */
        bool is_wanted; /* the command is to have the keyboard whenever we are in the foreground */
        bool is_taken;
        bool is_held;
        int typed; /* SIGINT or SIGTSTP, if the last key was one that sends it */
};

int terminal_open(struct terminal *terminal, struct console *console, struct error *error);
/* Takes over the master of the command's terminal. */
int terminal_connect(struct terminal *terminal, int master, struct error *error);
/* Shows the last of the output, and leaves the terminal as it was found. */
void terminal_close(struct terminal *terminal);

/* Whether our job is in the foreground. */
bool terminal_is_ours(const struct terminal *terminal);
void terminal_suspend(struct terminal *terminal);
/* Takes the keyboard if it is wanted and ours; returns whether the command now has it. */
bool terminal_resume(struct terminal *terminal);
/* Passes the size on; returns whether that also signals the command. */
bool terminal_resize(const struct terminal *terminal);
/* While it is held nothing passes either way, so that a question can be asked. */
void terminal_hold(struct terminal *terminal, bool held);

/* Any terminal's modes, changed so that a line can be typed and seen. */
struct termios terminal_modes_for_asking(struct termios modes);

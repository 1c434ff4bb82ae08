/*
 * Detects three effects of having a separate network: a connection to a port on which only the host listens,
 * one to an allowed name on a port that the proxy doesn't listen on, and a server that the host can't reach.
 * It enforces nothing, so a failure here only loses a report.
 */
#pragma once

#include "base/address.h"
#include "base/loop.h"
#include "init/outbox.h"
#include "init/tcptable.h"

struct call;

struct ports {
        /* Set by the owner. */
        struct loop *loop;
        struct outbox *outbox;
        const struct range *virtual_addresses; /* NULL once each connect() is reported anyway */

        bool has_host_tables;
        int host_tables[TCP_TABLES];
        struct reset_watch {
                struct watch watch;
                struct ports *ports;
                int family;
        } resets[2];
        struct port_set *refused;       /* since the last report; or NULL */
        struct port_set *served;        /* listened on inside since the last report; or NULL */
        struct address virtual_address; /* the last that refused a connection since then */
        uint16_t virtual_port;          /* 0 if none did */

        /* The latest to call listen(). Without a network namespace, they are in the host's tables too. */
        ino_t own[64];
        size_t next_own;

        struct server {
                uint16_t port; /* 0 in a free slot */
                ino_t inode;
        } servers[8];
        size_t next_server;
        struct timer settled;
};

/* In the host's network namespace, and before the view hides its /proc. */
void ports_open_host_tables(struct ports *ports);
/* In the command's network namespace, with CAP_NET_RAW. */
void ports_open_sockets(struct ports *ports);
/* The slower half of that, which can wait until the command is loading. */
void ports_filter_sockets(struct ports *ports);

/* A connection to loopback has been refused. */
void ports_note_refusal(struct ports *ports, uint16_t port);
void ports_note_listen(struct ports *ports, const struct call *call);
/* When a command has ended: reports the refused ports on which the host listens, and the virtual one. */
void ports_report(struct ports *ports);

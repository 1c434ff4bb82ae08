#include "init/notify/connects.h"

#include "init/notify/notify.h"

/* Loopback, and the addresses of the sandbox's own interfaces. */
static bool stays_inside(const struct address *address)
{
        static const struct range own[] = { IPV4_RANGE(198, 18, 0, 1, 32),
                                            IPV4_RANGE(198, 19, 0, 2, 32),
                                            { { { 0xfd, 0xc0, 0x4d, 0x04, [15] = 2 } }, 128 } };

        array_each(range, own)
                if (range_contains(range, address))
                        return true;
        return address_is_local(address);
}

/* listen() fails for a port that has a listener already, and then no message is needed. */
static void open_port(struct notifier *notifier, uint16_t port)
{
        const struct backend *backend = notifier->spec->backend;
        struct connects *connects = &notifier->connects;

        for (size_t i = 0; i < connects->opened_count; i++)
                if (connects->opened[i] == port)
                        return;
        if (connects->opened_count == MAX_OPENED_PORTS)
                return;

        int outcome = backend->listen(connects->network, &(struct listener){ LISTENER_DIRECT, port });
        scoped_fd socket = backend->id == WITH_NAMESPACES ? outcome : -1;

        if ((socket >= 0 || backend->id == LANDLOCK_ONLY) &&
            notify_send(notifier, INIT_MSG_OPENED, port, "", socket) >= 0)
                connects->opened[connects->opened_count++] = port;
}

void connects_note(struct notifier *notifier, const struct call *call)
{
        union socket_address name = { 0 };
        struct address address;
        uint16_t port;

        /* Only TCP: programs connect UDP sockets just to learn their own address. */
        if (call_read(call, call->arguments[1], &name, smaller((uint32_t)call->arguments[2], sizeof(name))) <
                    0 ||
            !address_from_socket(&name.any, &address, &port) || !port || stays_inside(&address) ||
            !call_is_on_socket(call, "TCP"))
                return;
        /* At the landlock level that is the resolver, and the DNS stub reports the names that it asks for. */
        if (port == DNS_PORT && notifier->spec->backend->id == LANDLOCK_ONLY)
                return;
        if (notifier->spec->opens_any_port)
                open_port(notifier, port);
        notifier->ports.virtual_addresses = NULL;
        notify_name_caller(notifier, call);
        notify_send(notifier, INIT_MSG_ATTEMPT, port, address_text(&address).text, -1);
}

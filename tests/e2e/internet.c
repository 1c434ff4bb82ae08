#include "internet.h"

/* The two ends get different indexes, or the kernel takes up to a second to notice the carrier. */
static const char near_end[] =
        "ip -batch - <<END\n"
        "netns add internet\n"
        "link add uplink index 10 type veth peer name downlink index 11 netns internet\n"
        "address add " MACHINE_IP "/24 dev uplink\n"
        "link set uplink up\n"
        "route add default via " SERVER_IP "\n"
        "END\n"
        "[ ! -e /proc/net/if_inet6 ] || ip address add 2001:db8::1/64 dev uplink nodad\n"
        "echo nameserver " SERVER_IP " >/etc/resolv.conf";

static const char far_end[] =
        "ip -batch - <<END\n"
        "link set lo up\n"
        "address add " SERVER_IP "/24 dev downlink\n"
        "address add " OTHER_IP "/24 dev downlink\n"
        "address add 203.0.113.9/24 dev downlink\n"
        "address add " PRIVATE_IP "/32 dev downlink\n"
        "link set downlink up\n"
        "END\n"
        "[ ! -e /proc/net/if_inet6 ] || ip address add " SERVER_IPV6 "/64 dev downlink nodad\n"
        "echo 0 >/proc/sys/net/ipv4/ip_unprivileged_port_start\n"
        "echo 0 >/proc/sys/net/ipv4/ip_forward";

void start_internet(void)
{
        needs("ip python3 curl");
        as_admin(near_end);
        finish(start_as(AS_ADMIN | ON_INTERNET, far_end), 0);
        await(start_as(ON_INTERNET, "exec internet"), "ready");
}

void trust_internet(void)
{
        static const char *const variables[] = { "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS",
                                                 "SSL_CERT_FILE", "npm_config_cafile" };

        needs("openssl");
        succeeds("mkdir /srv/tls; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                 "-keyout /srv/tls/key -out /srv/tls/cert -subj /CN=test -addext "
                 "subjectAltName=DNS:allowed.test,DNS:other.test,DNS:git.test,DNS:npm.registry.test");
        array_each(name, variables)
                set_variable(*name, "/srv/tls/cert");
}

void start_host_server(const char *address, int port)
{
        needs("python3 curl");
        await(start(text("exec internet %s %d", address, port)), "ready");
}

void await_port(enum how where, int port)
{
        finish(start_as(where, text("until [ \"$(ss -Hltn sport = %d)\" ]; do sleep 0.02; done", port)), 0);
}

void needs_ipv6(void)
{
        if (run("[ -e /proc/net/if_inet6 ]")->status != 0)
                unavailable("this kernel has no IPv6");
}

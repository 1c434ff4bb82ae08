# Installs the Debian packages that a command lacks.

# A name that another package provides counts too: some builds of nodejs hold npm, and conflict with it.
installed_packages() {
        dpkg-query --show --showformat='${db:Status-Status} ${Package},${Provides}\n' |
                sed -n 's/^installed //p' | tr , '\n' | awk 'NF { print $1 }'
}

need_packages() {
        local missing
        command -v dpkg-query >/dev/null || return 0 # elsewhere, configure says what is missing
        mapfile -t missing < <(printf '%s\n' "$@" | sort -u | grep -vxFf <(installed_packages))
        ((${#missing[@]})) || return 0

        ((EUID == 0)) || command -v sudo >/dev/null || die "as root, run: apt-get install ${missing[*]}"
        say "installing ${missing[*]}"
        # One unreachable source fails the update, but need not hold any of these packages.
        as_root apt-get update -qq </dev/null >&2 || true
        quietly as_root env DEBIAN_FRONTEND=noninteractive \
                apt-get install -qq --no-install-recommends --no-remove -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

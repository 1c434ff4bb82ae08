# Lets a checkout's programs make user namespaces where AppArmor restricts them.

profile_name() {
        echo "cordon-dev-$(cksum <<<"$root" | cut -d' ' -f1)"
}

# The packaged profile, attached to this checkout's programs instead. Their children inherit it.
checkout_profile() {
        local literal_root
        literal_root=$(printf '%s\n' "$root" | sed 's/[][{}*?^,"\\@]/\\&/g')
        HEAD="profile $(profile_name) \"$literal_root/{build*/cordon,build*/tests/e2e/suite,contrib/bench/run}\"" \
                awk '/^profile / { $0 = ENVIRON["HEAD"] " flags=(unconfined) {" } !/^#/' contrib/apparmor/cordon
}

load_profile() {
        local file
        file=/etc/apparmor.d/$(profile_name)
        checkout_profile | as_root apparmor_parser --replace --skip-cache || die "cannot load the profile"
        checkout_profile | as_root tee "$file" >/dev/null
        say "loaded $file; to undo, as root: apparmor_parser --remove $file && rm $file"
}

need_user_namespaces() {
        local answer
        grep -qsx 1 /proc/sys/kernel/apparmor_restrict_unprivileged_userns || return 0
        [[ ! -e /etc/apparmor.d/$(profile_name) ]] || return 0

        say "AppArmor grants user namespaces only to programs with a profile, and cordon needs them."
        say "A profile for this checkout would grant them to whoever can write to $root."
        if [[ -t 2 ]] && read -rp "Load it, and keep it in /etc/apparmor.d? [y/N] " answer </dev/tty &&
                [[ $answer == [yY]* ]]; then
                load_profile
        else
                say "going on without it; to load it, run: contrib/dev apparmor"
        fi
}

dev_apparmor() {
        load_profile
}

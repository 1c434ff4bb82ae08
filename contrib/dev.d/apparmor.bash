# Lets a checkout's programs make user namespaces where AppArmor restricts them.

profile_name() {
        echo "cordon-dev-$(cksum <<<"$root" | cut -d' ' -f1)"
}

# The packaged profiles under other names, for build/cordon. The tests and the benchmark make namespaces
# themselves, and through bubblewrap and copies of cordon, so they get a profile that their children inherit.
checkout_profile() {
        local literal_root name
        literal_root=$(printf '%s\n' "$root" | sed 's/[][{}*?^,"\\@]/\\&/g')
        name=$(profile_name)
        sed -E -e '/^ *#/d' -e "/^profile| px /s/cordon/$name/g" contrib/apparmor/cordon |
                LINE="@{program} = \"$literal_root/build/cordon\"" awk '/^@/ { $0 = ENVIRON["LINE"] } 1'
        printf 'profile %s "%s" flags=(unconfined) {\n  userns,\n}\n' \
                "$name-tests" "$literal_root/{build*/tests/e2e/suite,contrib/bench/run}"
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

# Each protection switched off in turn.

dev_mutants() {
        if [[ ${1-} == --check || ${1-} == --help ]]; then
                need_packages python3
        else
                need_heavy_packages
                need_packages "${vm_packages[@]}"
                fetch_heavy_tools build
        fi
        tests/mutants/run "$@"
}

# Fuzzes the parsers; see tests/fuzz/fuzz.

dev_fuzz() {
        need_packages "${build_packages[@]}" clang libclang-rt-dev
        tests/fuzz/fuzz "${@:-seeded}"
}

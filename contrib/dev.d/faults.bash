# Start-up with each of its system calls and allocations failing in turn.

# dev_faults [--sample] [CRITERION-ARG]...
dev_faults() {
        local uid uids=$EUID sweep='' status=0
        if [[ ${1-} == --sample ]]; then
                sweep='--most 40'
                shift
        fi
        need_test_packages
        build build
        need_user_namespaces
        quietly make -C build -j"$(nproc)" tests/e2e/probe tests/faults/{suite,inject,witness,cordon}
        ((EUID)) || uids=${CORDON_TEST_UID:-0 4321}
        for uid in $uids; do
                CORDON_MUST_WORK=1 CORDON_TEST_UID=$uid CORDON_SWEEP="$sweep ${CORDON_SWEEP-}" \
                        build/tests/faults/suite --color=never "$@" || status=1
        done
        return $status
}

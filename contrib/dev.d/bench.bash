# Fetches what the benchmark compares cordon with, and runs it.

readonly bench_packages=(bubblewrap git haproxy iproute2 nodejs npm python3 ripgrep socat)
readonly srt_version=0.0.84

dev_bench() {
        local srt=build/bench/srt-$srt_version
        need_packages "${build_packages[@]}" "${bench_packages[@]}"
        build build
        if [[ ! -x $srt/node_modules/.bin/srt ]]; then
                say "installing srt $srt_version in $srt/"
                quietly npm install --prefix "$srt" --ignore-scripts --no-audit --no-fund \
                        "@anthropic-ai/sandbox-runtime@$srt_version"
        fi
        need_user_namespaces
        contrib/bench/run --cordon build/cordon --srt "$srt" "$@"
}

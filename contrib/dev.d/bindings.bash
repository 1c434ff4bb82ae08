# Builds cordon-sandbox for npm and for Python, and tests each as a user gets it.

readonly bindings_packages=(nodejs npm python3 python3-pip python3-setuptools python3-venv python3-wheel)
readonly bindings_test_packages=(bubblewrap curl git ripgrep socat util-linux)
readonly python_tools=(python=3.10 mypy=1.20.0 ruff=0.16.9) # the oldest Python that the package supports
readonly bindings_dir=$root/build-bindings
readonly ordinary_uid=4321

# pack_node VERSION OUTPUT BINARY...: one tarball for all the machines. A binary's name ends in -MACHINE.
pack_node() (
        local binary
        cd contrib/node
        cp ../../COPYING .
        for binary in "${@:3}"; do
                install -D "$binary" "bin/cordon-${binary##*-}"
        done
        quietly npm ci --prefer-offline --ignore-scripts --no-audit --no-fund
        npm pkg set "version=$1"
        quietly npm run build
        quietly npm pack --pack-destination "$2"
)

# pack_python VERSION OUTPUT BINARY...: a wheel for each. The binary is static, so the wheel suits glibc and musl.
pack_python() (
        local binary machine tree=build/cordon_sandbox-$1
        cd contrib/python
        cp ../../COPYING .
        sed -i "s/^version = .*/version = \"$1\"/" pyproject.toml
        ../options/generate python >src/cordon_sandbox/_settings.py
        quietly /usr/bin/python3 -m pip wheel --no-build-isolation --no-deps --no-index --wheel-dir build .
        for binary in "${@:3}"; do
                machine=${binary##*-}
                rm -rf "$tree"
                quietly /usr/bin/python3 -m wheel unpack --dest build build/*.whl
                install -D "$binary" "$tree/cordon_sandbox/bin/cordon-$machine"
                sed -i -E "s/^(Tag: py3-none)-any/\1-manylinux2014_$machine\n\1-musllinux_1_1_$machine/" \
                        "$tree"/*.dist-info/WHEEL
                quietly /usr/bin/python3 -m wheel pack --dest-dir "$2" "$tree"
        done
)

# pack_bindings OUTPUT BINARY...: from a copy of the source tarball, which it leaves in the current directory.
pack_bindings() (
        local version
        version=$(basename "$packages_dir"/cordon-*.tar.gz .tar.gz)
        need_packages "${bindings_packages[@]}"
        umask 022
        unpack .
        pack_node "${version#cordon-}" "$@"
        pack_python "${version#cordon-}" "$@"
)

dev_bindings() {
        dev_static --enable-werror
        make_tarball
        rm -rf "$bindings_dir"
        install -D build-static/cordon "$bindings_dir/source/cordon-$HOSTTYPE"
        (cd "$bindings_dir/source" && pack_bindings "$bindings_dir" "$PWD/cordon-$HOSTTYPE")
        say "built" "$bindings_dir"/*.{tgz,whl}
}

# take_examples README LANGUAGE PREFIX SUFFIX: a file for each block of code.
take_examples() {
        awk -v start='```'"$2" -v prefix="$3" -v suffix="$4" '
                /^```/ { file = $0 == start ? prefix (++count) suffix : ""; next }
                file { print >file }
                END { exit !count }' "$1" || die "$1 has no example in $2"
}

# run_example COMMAND...: in an empty directory, and with nothing of this machine's environment.
run_example() {
        local place
        place=$(mktemp -d "$PWD/example.XXXXXX")
        mkdir "$place/home" "$place/project"
        env -i -C "$place/project" HOME="$place/home" PATH="$PATH" "$@"
}

# Root runs the tests once more as an ordinary user, to whom it gives the current directory.
again_as_user() {
        ((EUID == 0)) || return 0
        say "test-bindings: again, as uid $ordinary_uid (at $SECONDS s)"
        chown -R "$ordinary_uid:$ordinary_uid" .
        setpriv --reuid="$ordinary_uid" --regid="$ordinary_uid" --clear-groups \
                env -i HOME="$PWD" PATH=/usr/local/bin:/usr/bin:/bin "$@"
}

check_node() {
        local source=$bindings_dir/source/contrib/node example
        npm --prefix "$source" run --silent lint

        echo '{ "type": "module", "private": true }' >package.json
        quietly npm install --offline --no-audit --no-fund "$bindings_dir"/*.tgz
        [[ $(ls node_modules) == cordon-sandbox ]] || die "the npm package brought others: $(ls node_modules)"
        take_examples node_modules/cordon-sandbox/README.md js readme- .js
        for example in "$PWD"/readme-*.js; do
                run_example node "$example"
        done

        cp -a "$source/node_modules" . # the tools, in the versions of package-lock.json
        npm pkg set "scripts.test=$(node -p 'require(process.argv[1]).scripts.test' "$source/package.json")"
        cp -r "$source/test" .
        # These two are only type-checked, with the tests.
        take_examples node_modules/cordon-sandbox/README.md ts test/readme- .ts
        cp "$root/contrib/bench/bindings.mjs" test/bench.mjs
        sed -i 's/"strict": true,/& "checkJs": true,/' test/tsconfig.json
        npm test --silent
        again_as_user npm test --silent
}

# Prints their directory.
fetch_python_tools() {
        local place=$root/build-lint/python
        if [[ $(cat "$place/fetched" 2>/dev/null) != "${python_tools[*]}" ]]; then
                command -v micromamba >/dev/null || die "install micromamba, to fetch ${python_tools[*]} from conda-forge"
                say "installing ${python_tools[*]} from conda-forge in $place/"
                rm -rf "$place"
                CONDA_PKGS_DIRS=$place/pkgs quietly micromamba create --yes --root-prefix "$place/mamba" \
                        --prefix "$place/env" --override-channels --channel conda-forge "${python_tools[@]}"
                echo "${python_tools[*]}" >"$place/fetched"
        fi
        echo "$place/env/bin"
}

# install_wheel PYTHON DIRECTORY: into a new virtual environment.
install_wheel() {
        "$1" -m venv --without-pip "$2"
        quietly /usr/bin/python3 -m pip --python "$2/bin/python" install --no-index "$bindings_dir"/*.whl
}

check_python() {
        local source=$bindings_dir/source/contrib/python example bin
        bin=$(fetch_python_tools)
        (cd "$source" && "$bin/ruff" format --diff setup.py src tests && "$bin/ruff" check setup.py src tests && "$bin/mypy")

        install_wheel "$bin/python" oldest
        install_wheel /usr/bin/python3 system
        take_examples "$source/README.md" python readme_ .py
        cp "$root/contrib/bench/bindings.py" bench.py
        "$bin/mypy" --strict --python-executable oldest/bin/python readme_*.py bench.py
        for example in "$PWD"/readme_*.py; do
                run_example "$PWD/system/bin/python" -W error "$example"
        done

        cp -r "$source/tests" .
        oldest/bin/python -W error -m unittest
        again_as_user system/bin/python -W error -m unittest
}

dev_test_bindings() {
        local name project status failed=()
        (($#)) || set -- node python
        for name; do
                [[ $name == node || $name == python ]] || die "the bindings are node and python, not \"$name\""
        done
        need_packages "${bindings_test_packages[@]}"
        dev_bindings
        unset CORDON_BINARY NODE_PATH PYTHONPATH
        umask 022
        for name; do
                say "test-bindings: $name (at $SECONDS s)"
                project=$(mktemp -d /var/tmp/cordon-bindings.XXXXXX)
                # Not before ||, which would switch off -e all the way down.
                set +e
                (set -e && cd "$project" && "check_$name")
                status=$?
                set -e
                rm -rf "$project"
                ((status == 0)) || failed+=("$name")
        done
        say "test-bindings: failed: ${failed[*]:-nothing} (at $SECONDS s)"
        ((${#failed[@]} == 0))
}

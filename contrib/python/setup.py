"""Stops a build from a bare checkout, which would install a package that can't be imported."""

from pathlib import Path

from setuptools import setup

if not Path("src/cordon_sandbox/_settings.py").exists():
    raise SystemExit(
        "cordon-sandbox has to be built with cordon's binary: run `contrib/dev bindings` in a checkout, "
        "and then `pip install build-bindings/cordon_sandbox-*.whl`"
    )
setup()

"""What a container engine would tell runc: Docker's defaults, and a seccomp profile in the engines' format."""

import json
import platform
import subprocess
import tempfile
from pathlib import Path

ADDITIONS = Path(__file__).resolve().parents[2] / "contrib/docker/seccomp-additions.json"
PODMAN_PROFILE = Path("/usr/share/containers/seccomp.json")
DOCKER_SOURCES = "golang-github-docker-docker-dev"

CAPABILITIES = ["CAP_" + name for name in """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD
    NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()]
MASKED = ["/proc/" + name for name in """acpi asound interrupts kcore keys latency_stats sched_debug scsi
    timer_list timer_stats""".split()] + ["/sys/firmware"]
READ_ONLY = ["/proc/" + name for name in "bus fs irq sys sysrq-trigger".split()]
VOLUMES = ["/home", "/mnt", "/srv", "/tmp", "/var/tmp"]  # where the root is read-only

GO_ARCH, SECCOMP_ARCH = {
    "x86_64": ("amd64", "SCMP_ARCH_X86_64"),
    "aarch64": ("arm64", "SCMP_ARCH_AARCH64"),
}[platform.machine()]


def docker_profile(cache):
    """Docker's default, out of Debian's package of its sources, which would bring all of Go's along."""
    kept = cache / "docker-default.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o777)  # apt downloads as a user of its own
            subprocess.run(f"apt-get download -qq {DOCKER_SOURCES} && dpkg-deb -x ./*.deb .",
                           shell=True, cwd=scratch, check=True)
            (found,) = Path(scratch).glob("**/profiles/seccomp/default.json")
            kept.write_bytes(found.read_bytes())
    return json.loads(kept.read_text())


def additions():
    return json.loads(ADDITIONS.read_text())


def extended(profile, rules):
    return {**profile, "syscalls": profile["syscalls"] + rules}


def load_profile(name, cache):
    if name == "docker":
        return docker_profile(cache)
    if name == "docker+cordon":
        return extended(docker_profile(cache), additions())
    return json.loads((PODMAN_PROFILE if name == "podman" else Path(name)).read_text())


def applies(rule):
    """An engine keeps a rule or not by the architecture and the container's capabilities."""
    only, unless = rule.get("includes") or {}, rule.get("excludes") or {}
    return (GO_ARCH in only.get("arches", [GO_ARCH]) and set(only.get("caps", [])) <= set(CAPABILITIES)
            and GO_ARCH not in unless.get("arches", []) and not set(unless.get("caps", [])) & set(CAPABILITIES))


def seccomp(profile):
    (native,) = (entry for entry in profile["archMap"] if entry["architecture"] == SECCOMP_ARCH)
    return {
        "defaultAction": profile["defaultAction"],
        "defaultErrnoRet": profile.get("defaultErrnoRet"),
        "architectures": [SECCOMP_ARCH, *native["subArchitectures"]],
        "syscalls": [{key: rule.get(key) for key in ("names", "action", "args", "errnoRet")}
                     for rule in profile["syscalls"] if applies(rule)],
    }


def mount(kind, path, options, source=None):
    return {"type": kind, "source": source or kind, "destination": path, "options": options.split(",")}


def config(profile, uid, read_only):
    """runc's config.json. The network is the test machine's, as a pod's is shared."""
    held = CAPABILITIES if uid == 0 else []
    return {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs", "readonly": read_only},
        "hostname": "machine",
        "process": {
            "args": ["/opt/e2e/bin/porter"],
            "cwd": "/",
            "user": {"uid": uid, "gid": uid},
            "capabilities": {"bounding": CAPABILITIES, "effective": held, "permitted": held},
        },
        "mounts": [
            mount("proc", "/proc", "nosuid,noexec,nodev"),
            mount("tmpfs", "/dev", "nosuid,strictatime,mode=755,size=65536k"),
            mount("devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620,gid=5"),
            mount("tmpfs", "/dev/shm", "nosuid,noexec,nodev,mode=1777,size=65536k"),
            mount("mqueue", "/dev/mqueue", "nosuid,noexec,nodev"),
            mount("sysfs", "/sys", "nosuid,noexec,nodev,ro"),
            *(mount("bind", path, "rbind,rslave", source=path) for path in VOLUMES if read_only),
        ],
        "linux": {
            "namespaces": [{"type": kind} for kind in ("ipc", "mount", "pid", "uts")],
            "rootfsPropagation": "rslave",
            "maskedPaths": MASKED,
            "readonlyPaths": READ_ONLY,
            "seccomp": seccomp(profile),
        },
    }

"""What a container engine would tell runc: Docker's defaults, and a seccomp profile."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

CONTRIB = Path(__file__).resolve().parents[2] / "contrib/docker"
PODMAN_DEFAULT = Path("/usr/share/containers/seccomp.json")
DOCKER_SOURCES = "golang-github-docker-docker-dev"

CAPABILITIES = ["CAP_" + name for name in """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD
    NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP SETUID SYS_CHROOT""".split()]
MASKED = ["/proc/" + name for name in """acpi asound interrupts kcore keys latency_stats sched_debug scsi
    timer_list timer_stats""".split()] + ["/sys/firmware"]
READ_ONLY = ["/proc/" + name for name in "bus fs irq sys sysrq-trigger".split()]
VOLUMES = ["/home", "/mnt", "/srv", "/tmp", "/var/tmp"]  # where the root is read-only


def docker_default(cache):
    """Docker's default, out of Debian's package of its sources, which would bring all of Go's along."""
    kept = cache / "docker-default.json"
    if not kept.exists():
        with tempfile.TemporaryDirectory() as scratch:
            Path(scratch).chmod(0o777)  # apt downloads as a user of its own
            if subprocess.call(f"apt-get download -qq {DOCKER_SOURCES} && dpkg-deb -x ./*.deb .",
                               shell=True, cwd=scratch):
                sys.exit(f"cannot fetch Docker's default profile; run apt-get update, or put it in {kept}")
            (found,) = Path(scratch).glob("**/profiles/seccomp/default.json")
            kept.write_bytes(found.read_bytes())
    return kept


def additions():
    return json.loads((CONTRIB / "seccomp-additions.json").read_text())


def make_profile(default, rules):
    made = subprocess.run([CONTRIB / "make-profile", default, "--additions", "/dev/stdin"],
                          input=json.dumps(rules), stdout=subprocess.PIPE, text=True, check=True)
    return json.loads(made.stdout)


def load_profile(name, cache):
    if name in ("docker", "docker+cordon"):
        return make_profile(docker_default(cache), [] if name == "docker" else additions())
    return make_profile(PODMAN_DEFAULT if name == "podman" else name, [])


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
            "seccomp": profile,
        },
    }

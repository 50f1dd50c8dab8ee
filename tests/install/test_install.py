"""What a user gets from the package, and from a clone. `./dev test-install` runs this.

All of it happens in a scratch folder, and as nobody if the tests are run by root.
"""

import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


class User:
    def __init__(self, home):
        self.home = home
        self.identity = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.identity = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def own_home(self):
        if self.identity:
            subprocess.run(["chown", "-R", "{user}:{group}".format(**self.identity), self.home],
                           check=True)

    def run(self, *command):
        environment = {"HOME": str(self.home), "PATH": "/usr/bin:/bin:/usr/sbin:/sbin",
                       "LC_ALL": "C.UTF-8"}
        done = subprocess.run(command, cwd=self.home, env=environment, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, **self.identity)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@pytest.fixture(scope="module")
def user():
    # pytest's own folders are closed to other users. The space is a test too.
    with tempfile.TemporaryDirectory(prefix="coresift home ") as home:
        yield User(Path(home))


@pytest.fixture(scope="module")
def package(user):
    [built] = ROOT.glob("build/coresift_*.deb")
    copy = shutil.copy(built, user.home)
    user.own_home()
    return copy


def install_package(user, package):
    """By dpkg, into a root of its own, so that the machine stays as it is."""
    root = user.home / "root"
    (root / "var/lib/dpkg/updates").mkdir(parents=True)
    (root / "var/lib/dpkg/status").touch()
    user.own_home()
    user.run("dpkg", f"--root={root}", "--force-not-root,depends", "--log=/dev/null",
             "--path-include=*", "--install", package)
    return root / "usr"


def install_clone(user):
    """Of the last commit. The clone is then removed, so that nothing can depend on it."""
    if not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    origin, clone, prefix = (user.home / name for name in ("origin.git", "clone", ".local"))
    subprocess.run(["git", "clone", "--quiet", "--bare", ROOT.as_uri(), origin], check=True)
    user.own_home()
    user.run("git", "clone", origin.as_uri(), clone)
    assert "CPU quota" in user.run(clone / "dev", "demo")
    assert user.run("git", "-C", clone, "status", "--porcelain") == ""
    user.run("cmake", "--install", clone / "build", "--prefix", prefix)
    shutil.rmtree(clone)
    return prefix


@pytest.fixture(scope="module", params=["package", "clone"])
def prefix(request, user, package):
    return install_package(user, package) if request.param == "package" else install_clone(user)


def test_apt_can_meet_the_dependencies(user, package):
    assert "libzstd1 (>= " in user.run("dpkg-deb", "--field", package, "Depends")
    plan = user.run("apt-get", "--simulate", "--no-install-recommends", "--reinstall",
                    "--allow-downgrades", "install", package)
    assert "Inst coresift " in plan


def test_it_finds_why_the_audio_was_late(user, prefix):
    trace = prefix / "share/coresift/examples/late-audio.data.zst"
    answer = json.loads(user.run(prefix / "bin/coresift", "why", trace, "--task", "^audio$",
                                 "--format", "json"))
    assert round(answer["stall"][0]["duration_ns"] / 1e6, 1) == 52.1
    assert answer["antagonists"][0]["name"].startswith("hog")
    assert "audio" in user.run(prefix / "bin/coresift", trace)


def test_it_writes_the_page(user, prefix):
    user.run(prefix / "bin/coresift", "report",
             prefix / "share/coresift/examples/late-audio.data.zst", "-o", "page.html")
    assert "<script" in (user.home / "page.html").read_text()


def test_each_command_has_its_manual_page(user, prefix):
    commands = re.findall(r"^  (\w+)  ", user.run(prefix / "bin/coresift", "--help"), re.MULTILINE)
    pages = {page.name.partition(".")[0] for page in prefix.glob("share/man/man1/*.1*")}
    assert pages == {"coresift", *(f"coresift-{command}" for command in commands)}


def test_each_old_tool_runs_by_its_link(user, prefix):
    tools = re.findall(r"^  (\S+)", user.run(prefix / "bin/coresift", "compat"), re.MULTILINE)
    links = sorted(prefix.glob("libexec/coresift/*"))
    assert links and [link.name for link in links] == sorted(tools)
    for link in links:
        assert link.resolve() == (prefix / "bin/coresift").resolve()
        assert link.name in user.run(link, "--help")


def test_the_rest_is_where_the_docs_say(prefix):
    assert (prefix / "share/bash-completion/completions/coresift").is_file()
    assert len(list(prefix.glob("share/zsh/*/_coresift"))) == 1
    assert (prefix / "share/doc/coresift/docs/definitions.md").is_file()
    for file in [*ROOT.glob("examples/*.*"), *ROOT.glob("spark/*.*")]:
        assert (prefix / "share/coresift" / file.relative_to(ROOT)).is_file()

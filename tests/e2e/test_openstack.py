"""The names that `record` gets from OpenStack. Every address is a server of the test's own."""

import itertools
import json
import os
import shlex
import threading

import pytest

from cloud import PASSWORD, SECRET, TOKEN, USER, Cloud, make_certificate
from fake_host import Machine
from support import ENVIRONMENT, read_csv

CLOUDS, LIBVIRTS = ["server0.vcpu0", "server4.vcpu0"], ["instance-a.vcpu0", "instance-b.vcpu0"]


@pytest.fixture(autouse=True)
def no_real_cloud_or_proxy(monkeypatch):
    for name in os.environ:
        if name.startswith("OS_") or name.lower().endswith("_proxy"):
            monkeypatch.delitem(ENVIRONMENT, name, raising=False)


@pytest.fixture
def machine(tmp_path):
    machine = Machine(tmp_path)
    machine.add_vm(10, "instance-a", "uuid-0")
    machine.add_vm(20, "instance-b", "UUID-4")
    return machine


@pytest.fixture
def cloud():
    with Cloud() as cloud:
        yield cloud


def settings(cloud, **changes):
    return {"OS_AUTH_URL": cloud.url + "/identity", "OS_USERNAME": "admin",
            "OS_PASSWORD": PASSWORD, "OS_USER_DOMAIN_NAME": "Default",
            "OS_PROJECT_NAME": "ops", "OS_PROJECT_DOMAIN_ID": "d1", **changes}


def record(machine, env, *words):
    """The vCPUs' names, and stderr. Whatever happens, there is a recording and no secret."""
    done = machine.record(*(words or ["--openstack"]), env=env)
    assert "Findings" in done.out
    written = [path.read_bytes() for path in machine.work.iterdir()]
    for text in [done.stdout, done.stderr, (machine.root / "call.json").read_bytes(), *written]:
        assert not any(secret.encode() in text for secret in (PASSWORD[:4], SECRET, TOKEN))
    rows = read_csv(machine.work / "perf.data.map.csv")
    return sorted(row["name"] for row in rows if row["comm"] == "CPU 0/KVM"), done.err


def test_a_password_gets_the_names_from_as_many_pages_as_it_takes(machine, cloud):
    names, err = record(machine, settings(cloud))
    assert names == CLOUDS and "warning" not in err
    assert cloud.requests[0][1] == {"auth": {
        "identity": {"methods": ["password"], "password": {"user": {**USER, "password": PASSWORD}}},
        "scope": {"project": {"name": "ops", "domain": {"id": "d1"}}}}}
    assert [path.partition("?")[2] for path, _ in cloud.requests[1:]] == [
        "all_tenants=1", "all_tenants=1&marker=uuid-1", "all_tenants=1&marker=uuid-3"]


@pytest.mark.parametrize("given, sent", [
    ({"OS_APPLICATION_CREDENTIAL_ID": "c1"}, {"id": "c1"}),
    ({"OS_APPLICATION_CREDENTIAL_NAME": "probe"}, {"name": "probe", "user": USER})])
def test_an_application_credential_goes_without_a_scope(machine, cloud, given, sent):
    env = settings(cloud, OS_APPLICATION_CREDENTIAL_SECRET=SECRET, **given)
    assert record(machine, env)[0] == CLOUDS
    assert cloud.requests[0][1] == {"auth": {"identity": {
        "methods": ["application_credential"],
        "application_credential": {**sent, "secret": SECRET}}}}


@pytest.mark.parametrize("ending", ["/", "/v3", "/v3/", "/v2.0"])
def test_the_auth_url_may_end_in_a_version(machine, cloud, ending):
    env = settings(cloud, OS_AUTH_URL=f"{cloud.url}/identity{ending}")
    assert record(machine, env)[0] == CLOUDS


def test_the_region_and_the_interface_choose_the_endpoint(machine, cloud):
    record(machine, settings(cloud, OS_REGION_NAME="Two", OS_ENDPOINT_TYPE="internalURL"))
    assert cloud.requests[1][0].startswith("/internal/Two/servers/detail")
    assert "no public compute endpoint in the region Three" in record(
        machine, settings(cloud, OS_REGION_NAME="Three"))[1]


def test_whoever_is_no_administrator_gets_their_own_project(machine, cloud):
    cloud.is_admin = False
    del cloud.servers[4]
    names, err = record(machine, settings(cloud))
    assert names == [LIBVIRTS[1], CLOUDS[0]] and "has no name for 1 VM;" in err


def test_the_cloud_is_asked_only_on_request_and_only_about_vms(machine, cloud, tmp_path):
    assert record(machine, settings(cloud), "--with", "sched")[0] == LIBVIRTS
    (tmp_path / "other").mkdir()
    assert "not asked" in Machine(tmp_path / "other").record("--openstack", env=settings(cloud)).err
    assert cloud.requests == []


def test_the_command_gets_no_secret_either(machine, cloud):
    env = settings(cloud, OS_TOKEN=TOKEN, OS_APPLICATION_CREDENTIAL_SECRET=SECRET,
                   OS_AUTH_TYPE="password")
    assert record(machine, env, "--openstack", "--", "sh", "-c", "env > seen")[0] == CLOUDS
    assert "OS_USERNAME=admin" in (machine.work / "seen").read_text()


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"),
                                               ("utf-16", "\r\n")])
def test_an_openrc_file_is_read_over_the_environment(machine, cloud, encoding, newline):
    lines = [f"export {name}={shlex.quote(value)}" for name, value in settings(cloud).items()]
    (machine.root / "openrc").write_bytes(newline.join(lines).encode(encoding))
    env = {"OS_PASSWORD": "stale", "OS_APPLICATION_CREDENTIAL_SECRET": "stale"}
    assert record(machine, env, "--openrc", machine.root / "openrc")[0] == CLOUDS


def test_a_file_that_prompts_takes_the_password_from_the_environment(machine, cloud):
    machine.put("openrc", f'export OS_AUTH_URL={cloud.url}/identity OS_USERNAME="admin"\n'
                          'touch ran\nread -sr INPUT\nexport OS_PASSWORD=$INPUT\n')
    words = "--openrc", machine.root / "openrc"
    assert "only a shell can work out OS_PASSWORD, on line 4" in record(machine, {}, *words)[1]
    assert record(machine, {"OS_PASSWORD": PASSWORD}, *words)[0] == CLOUDS
    assert "ran" not in machine.files()


def test_a_files_password_never_goes_to_the_environments_cloud_by_accident(machine, cloud):
    machine.put("openrc", "OS_AUTH_URL=$(cat url)\nOS_PASSWORD=other\n")
    assert "OS_AUTH_URL" in record(machine, settings(cloud), "--openrc", machine.root / "openrc")[1]
    assert cloud.requests == []


def with_openrc(machine, env, variables, more=""):
    machine.put("openrc", "".join(f"export {name}={shlex.quote(value)}\n"
                                  for name, value in variables.items() if value) + more)
    return record(machine, env, "--openrc", machine.root / "openrc")


def test_the_files_identity_wins_over_stale_variables(machine, cloud):
    stale = {name: "stale" for name in (
        "OS_USER_ID OS_USER_DOMAIN_ID OS_PROJECT_ID OS_TENANT_ID OS_PROJECT_DOMAIN_NAME OS_CLOUD "
        "OS_APPLICATION_CREDENTIAL_ID OS_APPLICATION_CREDENTIAL_SECRET OS_AUTH_TYPE").split()}
    stale["OS_COMPUTE_ENDPOINT_OVERRIDE"] = cloud.url + "/stale"
    assert with_openrc(machine, stale, settings(cloud))[0] == CLOUDS
    assert "stale" not in str(cloud.requests)


def test_no_password_is_sent_for_another_user(machine, cloud):
    other = settings(cloud, OS_USERNAME="other")
    assert "OS_PASSWORD is not set for the file's user" in with_openrc(
        machine, other, settings(cloud, OS_PASSWORD=""))[1]
    assert "only a shell can work out OS_USERNAME" in with_openrc(
        machine, {"OS_USERNAME": "other"}, settings(cloud), "OS_USERNAME=$USER")[1]
    assert cloud.requests == []


@pytest.mark.parametrize("name, lines", [
    ("OS_PROJECT_NAME", 'if [ -n "$1" ]; then\n  export OS_PROJECT_NAME=demo\nfi\n'),
    ("OS_REGION_NAME", "for r in One Two; do\n  OS_REGION_NAME=Two\ndone\n"),
    ("OS_CACERT", "export OS_CACERT=$HOME/ca.pem\n")])
def test_what_needs_a_shell_stops_all_unless_a_shell_has_run_the_file(machine, cloud, name, lines):
    file = settings(cloud)
    assert f"only a shell can work out {name}" in with_openrc(machine, {}, file, lines)[1]
    assert cloud.requests == []
    assert with_openrc(machine, settings(cloud, **{name: "One"}), file, lines)[0] == CLOUDS


@pytest.mark.parametrize("kind", ["v3oidcpassword", "token", "v3totp"])
def test_an_auth_type_that_we_lack_is_refused_before_any_request(machine, cloud, kind):
    assert f"OS_AUTH_TYPE '{kind}' is not" in record(machine, settings(cloud, OS_AUTH_TYPE=kind))[1]
    assert cloud.requests == []


def test_the_default_domain_and_the_endpoint_override(machine, cloud):
    env = settings(cloud, OS_USER_DOMAIN_NAME="", OS_DEFAULT_DOMAIN="d2", OS_REGION_NAME="None",
                   OS_COMPUTE_ENDPOINT_OVERRIDE=cloud.nova_url)
    assert record(machine, env)[0] == CLOUDS
    assert cloud.requests[0][1]["auth"]["identity"]["password"]["user"]["domain"] == {"id": "d2"}


def test_versions_are_discovered_on_the_host_that_was_named(machine, cloud):
    with Cloud() as other:
        def version(name, path):
            return {"id": name, "links": [{"rel": "self", "href": other.url + path}]}

        cloud.nova_url = cloud.url + "/compute"
        cloud.versions = {
            "/": {"values": [version("v3.14", "/identity/v3/"), version("v2.0", "/v2.0/")]},
            "/compute/": [version("v2.1", "/compute/v2.1/"), version("v2.0", "/compute/v2/")]}
        assert record(machine, settings(cloud, OS_AUTH_URL=cloud.url))[0] == CLOUDS
        assert other.requests == []


def with_clouds(machine, name, clouds, encoding="utf-8"):
    (machine.root / "clouds.yaml").write_bytes(clouds.encode(encoding))
    machine.put("secure.yaml", json.dumps({"clouds": {"mine": {"auth": {"password": PASSWORD}}}}))
    return record(machine, {"OS_CLOUD": name, "OS_USER_ID": "stale", "OS_REGION_NAME": "stale",
                            "OS_CLIENT_CONFIG_FILE": str(machine.root / "clouds.yaml"),
                            "OS_CLIENT_SECURE_FILE": str(machine.root / "secure.yaml")})


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"),
                                               ("utf-16", "\r\n")])
def test_os_cloud_names_a_cloud_of_clouds_yaml(machine, cloud, encoding, newline):
    clouds = ("clouds:\n  base: &base\n    auth:\n"
              f"      auth_url: {cloud.url}/identity\n      user_domain_name: Default\n"
              "      username: nobody\n  mine:\n    <<: *base\n    auth: {username: admin}\n")
    assert with_clouds(machine, "mine", clouds.replace("\n", newline), encoding)[0] == CLOUDS
    assert cloud.requests[0][1]["auth"]["identity"]["password"]["user"] == {
        **USER, "password": PASSWORD}


def test_a_cloud_that_is_not_there_or_not_yaml_is_told(machine):
    assert "OS_CLOUD is 'nil', which is not in" in with_clouds(machine, "nil", "clouds: {}")[1]
    assert "OS_AUTH_URL is not set for the cloud 'mine'. Add it to that cloud's" in with_clouds(
        machine, "mine", "clouds: {mine: {auth: {username: admin}}}")[1]
    assert "line 2: it is not YAML" in with_clouds(machine, "mine", "clouds:\n\tmine: 1")[1]


@pytest.mark.parametrize("changes, message", [
    ({"OS_PASSWORD": PASSWORD + "x"}, "HTTP status 401. Check the credentials"),
    ({"OS_PASSWORD": ""}, "OS_PASSWORD is not set"),
    ({"OS_AUTH_URL": ""}, "OS_AUTH_URL is not set"),
    ({"OS_AUTH_URL": "file:///nowhere"}, "not a plain URL")])
def test_bad_settings_cost_only_the_clouds_names(machine, cloud, changes, message):
    names, err = record(machine, settings(cloud, **changes))
    assert names == LIBVIRTS and message in err


def test_a_password_inside_the_url_is_refused_and_not_shown(machine, cloud):
    url = cloud.url.replace("//", f"//admin:{SECRET}@")
    assert "not a plain URL" in record(machine, settings(cloud, OS_AUTH_URL=url))[1]


@pytest.mark.parametrize("service, answer, message", [
    ("keystone", (200, b"<html>", {}), "not Keystone's"),
    ("keystone", (201, {"token": {"catalog": 7}}, {}), "no public compute endpoint"),
    ("keystone", (201, b"{", {"Content-Length": 99}), "cannot reach"),
    ("nova", (503, TOKEN.encode(), {}), "HTTP status 503"),
    ("nova", (200, {"servers": {}}, {}), "not a list of servers"),
    ("nova", (200, b"[" * 100000, {}), "not a list of servers"),
    ("nova", (200, b" " * (17 << 20), {}), "more than 16 MB"),
    ("nova", (200, {"servers": [None], "servers_links": [{"rel": "next", "href": "?a"}]}, {}),
     "the same page")], ids=itertools.count())
def test_bad_answers_cost_only_the_clouds_names(machine, cloud, service, answer, message):
    setattr(cloud, service, lambda request: answer)
    names, err = record(machine, settings(cloud))
    assert names == LIBVIRTS and message in err


def test_a_cloud_that_stalls_is_given_up_and_the_names_so_far_stay(machine, cloud):
    release, nova = threading.Event(), cloud.nova
    cloud.nova = lambda query: release.wait() if "marker" in query else nova(query)
    names, err = record(machine, settings(cloud), "--openstack", "--openstack-timeout", "2s")
    release.set()
    assert names == [LIBVIRTS[1], CLOUDS[0]] and "did not finish answering within 2.00 s" in err


@pytest.mark.parametrize("service", ["keystone", "nova"])
def test_a_redirect_is_not_followed(machine, cloud, service):
    with Cloud() as other:
        setattr(cloud, service, lambda request: (307, {}, {"Location": other.url}))
        assert "A redirect is not followed" in record(machine, settings(cloud))[1]
        assert other.requests == []


def test_neither_a_next_link_nor_a_proxy_takes_the_token_elsewhere(machine, cloud):
    with Cloud() as other:
        cloud.link_url = other.nova_url
        assert record(machine, settings(cloud, http_proxy=other.url))[0] == CLOUDS
        assert other.requests == []


def test_the_certificate_must_be_trusted(machine, tmp_path):
    certificate = make_certificate(tmp_path)
    with Cloud(certificate) as cloud:
        assert "Set OS_CACERT" in record(machine, settings(cloud))[1]
        assert cloud.requests == []
        assert record(machine, settings(cloud, OS_CACERT=str(certificate[0])))[0] == CLOUDS


def test_the_certificate_must_be_the_hosts(machine, tmp_path):
    certificate = make_certificate(tmp_path, "127.0.0.2")
    with Cloud(certificate) as cloud:
        assert "cannot verify" in record(machine, settings(cloud, OS_CACERT=str(certificate[0])))[1]
        assert cloud.requests == []


def test_a_token_that_came_encrypted_does_not_leave_in_the_clear(machine, cloud, tmp_path):
    certificate = make_certificate(tmp_path)
    with Cloud(certificate) as secure:
        secure.nova_url = cloud.nova_url
        assert "unencrypted" in record(machine, settings(secure, OS_CACERT=str(certificate[0])))[1]
    assert cloud.requests == []

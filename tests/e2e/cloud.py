"""Keystone v3 and Nova on loopback, as their API references describe them."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support import tool

PASSWORD, SECRET, TOKEN = "pa$$ \"w0'rd\\é", "credential-s3cret", "gAAAAAB-t0ken"
USER = {"name": "admin", "domain": {"name": "Default"}}
PAGE = 2


def make_certificate(folder, address="127.0.0.1"):
    """A self-signed certificate and its key."""
    pair = folder / f"{address}.pem", folder / f"{address}.key"
    subprocess.run([tool("openssl"), "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=cloud", "-addext",
                    f"subjectAltName=IP:{address}", "-out", pair[0], "-keyout", pair[1]],
                   check=True, capture_output=True)
    return pair


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        cloud, url = self.server, urlsplit(self.path)
        cloud.requests.append((self.path, json.loads(body) if body else None))
        if (self.command, url.path) == ("POST", "/identity/v3/auth/tokens"):
            status, answer, headers = cloud.keystone(json.loads(body)["auth"])
        elif self.command == "GET" and url.path in cloud.versions:
            status, answer, headers = 300, {"versions": cloud.versions[url.path]}, {}
        elif (self.command, url.path) != ("GET", "/compute/v2.1/servers/detail"):
            status, answer, headers = 404, {}, {}
        elif self.headers["X-Auth-Token"] != TOKEN:
            status, answer, headers = 401, {}, {}
        else:
            status, answer, headers = cloud.nova(parse_qs(url.query))
        content = answer if isinstance(answer, bytes) else json.dumps(answer).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *args):
        pass


class Cloud(ThreadingHTTPServer):
    """A test replaces `keystone` or `nova` to make it misbehave."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.nova_url = self.link_url = self.url + "/compute/v2.1"
        self.requests, self.versions, self.is_admin = [], {}, True
        self.servers = [{"id": f"uuid-{n}", "name": f"server{n}"} for n in range(9)]
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *args):
        self.shutdown()
        self.server_close()

    def handle_error(self, *args):
        """A client that hangs up is what some tests are about."""

    def keystone(self, auth):
        identity = auth["identity"]
        if identity["methods"] == ["password"]:
            accepted = identity["password"]["user"]["password"] == PASSWORD
        else:
            accepted = (identity["application_credential"]["secret"] == SECRET
                        and "scope" not in auth)
        if not accepted:
            return 401, {"error": {"code": 401, "message": json.dumps(auth)}}, {}
        endpoints = [{"interface": interface, "region": region, "region_id": region,
                      "url": self.nova_url + "/" if (interface, region) == ("public", "One")
                      else f"{self.url}/{interface}/{region}"}
                     for region in ("One", "Two") for interface in ("internal", "public")]
        image = [{"interface": "public", "region_id": "One", "url": self.url + "/image"}]
        catalog = [{"type": "image", "endpoints": image},
                   {"type": "compute", "name": "nova", "endpoints": endpoints}]
        return 201, {"token": {"catalog": catalog}}, {"x-subject-token": TOKEN}

    def nova(self, query):
        if "all_tenants" in query and not self.is_admin:
            return 403, {"forbidden": {"code": 403}}, {}
        ids = [server["id"] for server in self.servers]
        start = ids.index(query["marker"][0]) + 1 if "marker" in query else 0
        answer = {"servers": self.servers[start:start + PAGE]}
        if len(answer["servers"]) == PAGE:
            kept = "all_tenants=1&" if "all_tenants" in query else ""
            href = f"{self.link_url}/servers/detail?{kept}marker={ids[start + PAGE - 1]}"
            answer["servers_links"] = [{"rel": "next", "href": href}]
        return 200, answer, {}

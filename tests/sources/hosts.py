"""An HTTPS server with a throwaway CA, and an S3 server, both on loopback."""

import ssl
import threading
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import boto3
import trustme
from botocore.config import Config

S3_KEYS = {"access_key_id": "testing", "secret_access_key": "s3-secret", "region": "us-east-1"}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, dict(self.headers)))
        page = self.server.pages.get(self.path)
        if page is None:
            self.send_error(404)
        elif callable(page):
            with suppress(OSError):  # the client may hang up at a limit
                page(self)
        else:
            self.reply(200, {"Content-Length": len(page)}, page)

    do_CONNECT = do_HEAD = do_PUT = do_GET

    def reply(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def web_server(ca_bundle=None):
    """Serves `.pages` (bytes, or a function of the handler) and records `.requests`.

    It speaks TLS if given a path, to which it writes its CA's certificate.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.pages, server.requests, server.ca_bundle = {}, [], ca_bundle
        server.url = f"{'https' if ca_bundle else 'http'}://127.0.0.1:{server.server_port}"
        if ca_bundle:
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(str(ca_bundle))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def s3_server():
    from moto.server import ThreadedMotoServer  # slow to import, so not at collection

    server = ThreadedMotoServer(ip_address="127.0.0.1", port=0, verbose=False)
    server.start()
    try:
        yield "http://{}:{}".format(*server.get_host_and_port())
    finally:
        server.stop()


@dataclass
class S3Bucket:
    endpoint: str
    name: str

    def __post_init__(self):
        self.client = boto3.client(
            "s3",
            endpoint_url=self.endpoint,
            region_name=S3_KEYS["region"],
            aws_access_key_id=S3_KEYS["access_key_id"],
            aws_secret_access_key=S3_KEYS["secret_access_key"],
            config=Config(proxies={}),
        )
        self.client.create_bucket(Bucket=self.name)

    @classmethod
    def create(cls, endpoint):
        return cls(endpoint, f"bucket-{uuid.uuid4().hex[:12]}")

    def setting(self, prefix):
        return {"url": f"s3://{self.name}/{prefix}", "endpoint": self.endpoint, **S3_KEYS}

    def put(self, key, content):
        self.client.put_object(Bucket=self.name, Key=key, Body=content)

    def keys(self):
        listing = self.client.list_objects_v2(Bucket=self.name)
        return [entry["Key"] for entry in listing.get("Contents", [])]

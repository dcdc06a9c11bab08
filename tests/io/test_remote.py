"""Against a real S3 server process, and a small stand-in for Google's JSON API, both on loopback."""

import http.server
import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlparse
from uuid import uuid4

import boto3
import numpy as np
import pandas as pd
import pytest

from tests.support import (
    A_VALUES,
    A_VARIANCES,
    A,
    close,
    components,
    free_port,
    full_svd,
    is_listening,
    planted,
    save,
    wait_until,
    write,
)


@pytest.fixture(scope="module")
def endpoint():
    port = free_port()
    command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            wait_until(lambda: is_listening(port), 60)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.kill()


class Bucket:
    def __init__(self, endpoint):
        self.client, self.name = boto3.client("s3", endpoint_url=endpoint), uuid4().hex
        self.client.create_bucket(Bucket=self.name)
        self.url = f"s3://{self.name}"

    def put(self, key, data):
        self.client.put_object(Bucket=self.name, Key=key, Body=data)
        return f"{self.url}/{key}"

    def contents(self):
        keys = [entry["Key"] for entry in self.client.list_objects_v2(Bucket=self.name).get("Contents", [])]
        return {key: self.client.get_object(Bucket=self.name, Key=key)["Body"].read() for key in keys if key[-1] != "/"}


@pytest.fixture
def bucket(endpoint, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", endpoint)
    return Bucket(endpoint)


def test_from_s3_to_s3(pca, bucket):
    bucket.put("in/day=1/a.csv", b"v0,v1\n1,2\n2,1\n")
    bucket.put("in/day=2/b.parquet", Path(save("b.parquet", A_VALUES[2:])).read_bytes())
    pca("fit", f"{bucket.url}/in", "--out-dir", f"{bucket.url}/out")
    scores = bucket.contents()["out/scores.csv"]
    close(components(pd.read_csv(io.BytesIO(scores))), full_svd(A_VALUES).scores)
    assert pca("transform", f"{bucket.url}/in/*/*", "-m", f"{bucket.url}/out/model.json").data == scores


def test_a_failed_run_publishes_nothing(pca, bucket, a_model, small_blocks):
    small_blocks(20)
    source = bucket.put("bad.csv", (A + "1,2\n" * 300 + "1,oops\n").encode())
    bucket.put("s.csv", b"earlier")
    pca("transform", "a.csv", "-m", a_model, "-o", f"{bucket.url}/parts/")
    before = bucket.contents()
    assert {"parts/_SUCCESS", "parts/part-00000.csv"} < before.keys()
    for output in ("s.csv", "new.parquet", "parts/"):
        assert "line 307" in pca.error("transform", source, "-m", a_model, "-o", f"{bucket.url}/{output}")
    assert bucket.contents() == before
    assert "Uploads" not in bucket.client.list_multipart_uploads(Bucket=bucket.name)


def test_only_the_needed_parquet_columns_are_fetched(pca, bucket, monkeypatch):
    import pyarrow as pa

    data, fetched = Path(save("t.parquet", planted(20_000, 20))).read_bytes(), []

    class Metered(io.BytesIO):
        def read(self, size=-1):
            fetched.append(len(part := super().read(size)))
            return part

    monkeypatch.setattr("pcatool.io.remote_object._opened", lambda location: pa.PythonFile(Metered(data), "r"))
    assert pca.json("fit", bucket.put("t.parquet", data), "-c", "v0,v7")["rows_used"] == 20_000
    assert sum(fetched) < len(data) / 4


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz", "t.csv.zip", "t.npy", "t.parquet"])
def test_objects_of_many_ranges_give_what_files_give(pca, bucket, name):
    values = planted(60_000, 5)
    np.save(name, values) if name == "t.npy" else save(name, values)
    assert pca("fit", bucket.put(name, Path(name).read_bytes())).data == pca("fit", name).data


def test_many_objects_keep_their_order(pca, bucket):
    values = planted(60, 3)
    for number, part in enumerate(np.split(values, 20)):
        bucket.put(f"in/{number}.csv", Path(save("part.csv", part)).read_bytes())
    close(pca("fit", f"{bucket.url}/in/").table, full_svd(values).scores[:, :2])


def test_an_object_that_changes_is_an_error(pca, bucket, monkeypatch):
    from pcatool.workflow import fitting

    np.save("t.npy", A_VALUES)
    source, score = bucket.put("t.npy", Path("t.npy").read_bytes()), fitting.score
    monkeypatch.setattr(fitting, "score", lambda *given: bucket.put("t.npy", b"other") and score(*given))
    assert "changed while" in pca.error("fit", source, "-o", "s.csv")


def test_a_large_result_is_uploaded_whole(pca, bucket, monkeypatch):
    monkeypatch.setattr("pcatool.io.remote._UPLOAD_BYTES", 1 << 20)
    name = save("t.parquet", planted(300_000, 3))
    pca("fit", name, "-o", f"{bucket.url}/s.csv")
    assert bucket.contents()["s.csv"] == pca("fit", name).data


def test_fewer_parts_replace_more(pca, bucket, a_csv):
    bucket.put("parts/.mine", b"kept")
    pca("fit", a_csv, write("b.csv", A), "-o", f"{bucket.url}/parts/")
    pca("fit", a_csv, "-o", f"{bucket.url}/parts/")
    assert bucket.contents().keys() == {"parts/.mine", "parts/_SUCCESS", "parts/part-00000.csv"}


def test_errors_show_no_secret(pca, bucket, a_csv):
    messages = [
        pca.error("fit", f"{bucket.url}/nothing.csv"),
        pca.error("fit", a_csv, "-o", "s3://no-such-bucket/s.csv"),
        pca.error("fit", "s3://key:hunter2/x@bucket/a.csv", code=2),
        pca.error("fit", a_csv, "-o", f"{bucket.url}/s.csv?secret_key=hunter2", code=2),
        pca.error("fit", "ftp://me:hunter2@127.0.0.1/a.csv", code=2),
    ]
    assert "no such file" in messages[0] and "no bucket" in messages[1]
    assert not any(secret in text for text in messages for secret in ("hunter2", os.environ["AWS_SECRET_ACCESS_KEY"]))


class GoogleStorage(http.server.BaseHTTPRequestHandler):
    """Object metadata, ranged downloads and one-part resumable uploads."""

    def reply(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def described(self, name):
        return {"name": name, "bucket": "b", "size": str(len(self.server.objects[name])), "generation": "1"}

    def do_GET(self):
        address = urlparse(self.path)
        name = unquote(address.path.partition("/o/")[2])
        if not name:
            self.reply(200, {"name": "b"})
        elif name not in self.server.objects:
            self.reply(404, {"error": {"code": 404, "message": "No such object"}})
        elif "alt=media" in address.query:
            start = int(self.headers.get("Range", "bytes=0-")[6:].partition("-")[0])
            self.reply(200, self.server.objects[name][start:])
        else:
            self.reply(200, self.described(name))

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        name = parse_qs(urlparse(self.path).query).get("name", [None])[0] or json.loads(body)["name"]
        self.reply(200, {}, Location=f"http://127.0.0.1:{self.server.server_port}/upload/{name}")

    def do_PUT(self):
        name = self.path.removeprefix("/upload/")
        self.server.objects[name] = self.rfile.read(int(self.headers["Content-Length"]))
        self.reply(200, self.described(name))

    def log_message(self, *arguments):
        pass


def test_from_gs_to_gs(pca, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), GoogleStorage) as server:
        server.objects = {"a.csv": A.encode()}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{server.server_port}")
        pca("fit", "gs://b/a.csv", "--save-model", "gs://b/m.json", stdin=b"")
        server.shutdown()
    close(np.array(json.loads(server.objects["m.json"])["explained_variance"]), A_VARIANCES)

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
            wait_until(lambda: is_listening(port))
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


@pytest.fixture(params=["disk", "store"])
def place(request):
    """Makes a file of one row for each name, and gives the folder above them."""
    bucket = request.getfixturevalue("bucket") if request.param == "store" else None

    def make(*names):
        for number, name in enumerate(names):
            (bucket.put if bucket else write)(f"top/{name}", f"name,x,y\n{name},{number},{number**2}\n".encode())
        return f"{bucket.url}/top" if bucket else "top"

    return make


def test_folders_and_globs_mean_the_same_everywhere(pca, a_model, place):
    parts = ["m/0.part", "m/_day=1/a.csv", "m/license_plates.txt", "m/licensed_cars.csv", "m/sub/b.csv"]
    litter = ["m/_temporary/0/c.csv", "m/c.csv._COPYING_", "m/sub_$folder$", "m/_SUCCESS", "m/c.csv.part", "m/.c.csv"]
    others = ["g/data.csv", "g/a/b/data.csv", "g/a/olddata.csv", "g/.git/data.csv", "g/x.tmp", "a.csv", ".a.csv"]
    top = place(*parts, *litter, *others, "m/sub/README.txt", "m/sub/LICENSE", "m/sub/_log/1.csv")
    for pattern, expected in {
        "m": parts,
        "m/*": parts,
        "m/**": parts,
        "m/*/": ["m/_day=1/a.csv", "m/sub/b.csv"],
        "m/**/[a-c].csv": ["m/_day=1/a.csv", "m/sub/b.csv"],
        "g/**/data.csv": ["g/a/b/data.csv", "g/data.csv"],
        "*/?/*/data.csv": ["g/a/b/data.csv"],
        "*.csv": ["a.csv"],
        ".*.csv": [".a.csv"],
        "g/*.tmp": ["g/x.tmp"],
    }.items():
        assert pca("transform", f"{top}/{pattern}", "-m", a_model).table.name.tolist() == expected, pattern
    as_a_shell_expands = [f"{top}/{name}" for name in ("m/_SUCCESS", "m/_temporary", "m/c.csv._COPYING_", "m/sub")]
    assert pca("transform", *as_a_shell_expands, "-m", a_model).table.name.tolist() == ["m/sub/b.csv"]
    assert "no file matches" in pca.error("fit", f"{top}/m/**/c.csv")


@pytest.mark.parametrize(
    ("log", "kind"), [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg"), (".hoodie/1", "Hudi")]
)
def test_a_table_with_a_log_is_refused(pca, place, log, kind):
    top = place(f"t/{log}", "t/data/k=1/old.parquet", "t/data/k=1/new.parquet", "u/data/1.parquet", "u/data/2.parquet")
    for given in ("", "t", "t/data", "t/data/k=1/*.parquet", "t/data/k=1/old.parquet"):
        complaint = pca.error("fit", f"{top}/{given}")
        assert "top/t is a" in complaint and kind in complaint and "export" in complaint
    assert pca.json("fit", f"{top}/u")["rows_used"] == 2


def test_a_model_in_a_store_is_not_updated_in_place(pca, bucket):
    models = [f"{bucket.url}/{name}.json" for name in ("all", "day")]
    for model, values in zip(models, (A_VALUES[:3], A_VALUES[3:]), strict=True):
        pca("fit", save("t.csv", values), "--mergeable", "--save-model", model)
    before = bucket.contents()
    for given in (models, [f"{bucket.url}/*.json"]):
        assert "new name" in pca.error("merge", *given, "--save-model", models[0], code=2)
    assert bucket.contents() == before
    close(pca.json("merge", *models, "--save-model", f"{bucket.url}/new.json")["explained_variance"], A_VARIANCES)


def test_a_failed_run_publishes_nothing(pca, bucket, a_model, small_blocks):
    small_blocks(20)
    source = bucket.put("bad.csv", (A + "1,2\n" * 300 + "1,oops\n").encode())
    bucket.put("s.csv", b"earlier")
    pca("transform", "a.csv", "-m", a_model, "-o", f"{bucket.url}/parts/")
    before = bucket.contents()
    assert {"parts/_SUCCESS", "parts/part-00000.csv"} < before.keys()
    for output in ("s.csv", "new.parquet", "parts/"):
        assert "line 307" in pca("transform", source, "-m", a_model, "-o", f"{bucket.url}/{output}", code=1).err
    assert bucket.contents() == before
    assert "Uploads" not in bucket.client.list_multipart_uploads(Bucket=bucket.name)


def test_only_the_needed_parquet_columns_are_fetched(pca, bucket, monkeypatch):
    import pyarrow as pa

    data, fetched = Path(save("t.parquet", planted(20_000, 20))).read_bytes(), []

    class Metered(io.BytesIO):
        def read(self, size=-1):
            fetched.append(len(part := super().read(size)))
            return part

    monkeypatch.setattr("pcatool.io.storage.remote_object._opened", lambda location: pa.PythonFile(Metered(data), "r"))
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


def test_an_object_that_changes_is_an_error(pca, bucket, monkeypatch, no_store):
    from pcatool.workflow.jobs import fit_outputs

    np.save("t.npy", A_VALUES)
    source, score = bucket.put("t.npy", Path("t.npy").read_bytes()), fit_outputs.score
    monkeypatch.setattr(fit_outputs, "score", lambda *given: bucket.put("t.npy", b"other") and score(*given))
    assert "changed while" in pca.error("fit", source, "-o", "s.csv")


def test_a_large_result_is_uploaded_whole(pca, bucket, monkeypatch):
    monkeypatch.setattr("pcatool.io.storage.remote._UPLOAD_BYTES", 1 << 20)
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

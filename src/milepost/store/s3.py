"""Blobs in an S3-compatible bucket, laid out as in a folder. Credentials come from AWS's usual places."""

from __future__ import annotations

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

import boto3  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

from milepost import secrets
from milepost.disk import CHUNK, chunks, disk_errors
from milepost.errors import MilepostError, UsageError
from milepost.store.base import BlobInfo
from milepost.store.blobs import DIGEST, damaged

_MISSING = ("404", "NoSuchKey", "NotFound")


class S3Blobs:
    def __init__(self, url: str, endpoint: str | None = None) -> None:
        self._url = url
        self._bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self._prefix = f"{prefix.strip('/')}/blobs/".lstrip("/")
        config = Config(
            connect_timeout=10,
            max_pool_connections=32,
            retries={"mode": "standard", "max_attempts": 5},
            # Many compatible servers reject the newer checksums; a blob's name is its checksum anyway.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        with self._errors():
            session = boto3.Session()
            if credentials := session.get_credentials():
                secrets.protect(credentials.secret_key)
                secrets.protect(credentials.token or "")
            try:
                self._client = session.client("s3", endpoint_url=endpoint, config=config)
            except ValueError:
                raise UsageError("fleet.s3_endpoint is not an address. Write https://HOST:PORT.") from None

    def put(self, data: bytes) -> str:
        digest = hashlib.sha256(data).hexdigest()
        self._upload(digest, data)
        return digest

    def put_file(self, source: BinaryIO, limit: int | None = None) -> str:
        sha = hashlib.sha256()
        with disk_errors("stage a file for upload"), tempfile.SpooledTemporaryFile(CHUNK) as staged:
            for piece in chunks(source, limit):
                sha.update(piece)
                staged.write(piece)
            staged.seek(0)
            self._upload(sha.hexdigest(), staged)
        return sha.hexdigest()

    def get(self, digest: str) -> bytes:
        with self.open(digest) as file:
            data = file.read()
        if hashlib.sha256(data).hexdigest() != digest:
            raise damaged(digest)
        return data

    def open(self, digest: str) -> BinaryIO:
        """Downloads first, so that a broken connection is an error here and the file can seek."""
        staged = tempfile.SpooledTemporaryFile(CHUNK)  # noqa: SIM115
        try:
            with disk_errors("stage a download"), self._errors(digest):
                body = self._client.get_object(Bucket=self._bucket, Key=self._key(digest))["Body"]
                staged.writelines(body.iter_chunks(CHUNK))
        except BaseException:
            staged.close()
            raise
        staged.seek(0)
        return cast(BinaryIO, staged)

    def has(self, digest: str) -> bool:
        if not DIGEST.fullmatch(digest):
            return False
        with self._errors():
            try:
                self._client.head_object(Bucket=self._bucket, Key=self._key(digest))
            except ClientError as error:
                if error.response["Error"]["Code"] in _MISSING:
                    return False
                raise
        return True

    def delete(self, digest: str) -> None:
        with self._errors():
            self._client.delete_object(Bucket=self._bucket, Key=self._key(digest))

    def listing(self) -> Iterator[BlobInfo]:
        with self._errors():
            pages = self._client.get_paginator("list_objects_v2")
            for page in pages.paginate(Bucket=self._bucket, Prefix=self._prefix):
                for item in page.get("Contents", ()):
                    if DIGEST.fullmatch(digest := item["Key"].removeprefix(self._prefix).replace("/", "")):
                        yield BlobInfo(digest, item["Size"], item["LastModified"].timestamp())

    def _upload(self, digest: str, body: object) -> None:
        with self._errors():
            self._client.put_object(Bucket=self._bucket, Key=self._key(digest), Body=body)

    def _key(self, digest: str) -> str:
        if not DIGEST.fullmatch(digest):
            raise MilepostError("That does not name a stored file. Give its SHA-256 in hex.")
        return f"{self._prefix}{digest[:2]}/{digest[2:]}"

    @contextmanager
    def _errors(self, wanted: str = "") -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if wanted and isinstance(error, ClientError) and error.response["Error"]["Code"] in _MISSING:
                raise damaged(wanted) from None
            cause = secrets.redact(" ".join(str(error).split()).rstrip("."), by_shape=True)
            raise MilepostError(
                f"Cannot use {self._url}: {cause}. Check the bucket, fleet.s3_endpoint and the AWS credentials."
            ) from None

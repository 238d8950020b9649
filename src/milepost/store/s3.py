"""Blobs in an S3-compatible bucket, laid out as in a folder. Credentials come from AWS's usual places."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO, cast

import boto3  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, ClientError  # type: ignore[import-untyped]

from milepost import secrets
from milepost.disk import CHUNK, disk_errors
from milepost.errors import MilepostError, UsageError
from milepost.messages import coded
from milepost.store.base import GRACE_SECONDS, BlobInfo
from milepost.store.content import DIGEST, Area, ContentBlobs

_MISSING = ("404", "NoSuchKey", "NotFound")


class S3Blobs(ContentBlobs):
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
                raise UsageError(coded("store.bad_endpoint")) from None

    def _save(self, area: Area, digest: str, data: bytes) -> None:
        # Only an upload renews an object's time, so a chunk that gc might soon take is sent again.
        if area == "chunks/" and time.time() - self._stored(area, digest) < GRACE_SECONDS / 2:
            return
        with self._errors():
            self._client.put_object(**self._place(area, digest), Body=data)

    def _load(self, area: Area, digest: str) -> BinaryIO | None:
        """Downloads first, so that a broken connection is an error here and the file can seek."""
        with disk_errors("stage a download"), self._errors(may_be_missing=True), ExitStack() as on_failure:
            staged = on_failure.enter_context(tempfile.SpooledTemporaryFile(CHUNK))
            for piece in self._client.get_object(**self._place(area, digest))["Body"].iter_chunks(CHUNK):
                staged.write(piece)
            staged.seek(0)
            on_failure.pop_all()
            return cast(BinaryIO, staged)
        return None

    def _exists(self, area: Area, digest: str) -> bool:
        return self._stored(area, digest) > -math.inf

    def _stored(self, area: Area, digest: str) -> float:
        with self._errors(may_be_missing=True):
            return float(self._client.head_object(**self._place(area, digest))["LastModified"].timestamp())
        return -math.inf

    def _remove(self, area: Area, digest: str) -> None:
        with self._errors():
            self._client.delete_object(**self._place(area, digest))

    def _list(self, area: Area) -> Iterator[BlobInfo]:
        prefix = self._prefix + area
        with self._errors():
            for page in self._client.get_paginator("list_objects_v2").paginate(
                Bucket=self._bucket, Prefix=prefix
            ):
                for item in page.get("Contents", ()):
                    if DIGEST.fullmatch(digest := item["Key"].removeprefix(prefix).replace("/", "")):
                        yield BlobInfo(digest, item["Size"], item["LastModified"].timestamp())

    def _place(self, area: Area, digest: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": f"{self._prefix}{area}{digest[:2]}/{digest[2:]}"}

    @contextmanager
    def _errors(self, *, may_be_missing: bool = False) -> Iterator[None]:
        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if (
                may_be_missing
                and isinstance(error, ClientError)
                and error.response["Error"]["Code"] in _MISSING
            ):
                return
            cause = secrets.redact(" ".join(str(error).split()).rstrip("."), by_shape=True)
            raise MilepostError(coded("store.bucket_failed", url=self._url, cause=cause)) from None

"""S3, and the stores that speak its protocol."""

from __future__ import annotations

import contextlib
import os
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any

from headrace._extras import need
from headrace._readers.stores.base import (
    CONNECTIONS,
    Page,
    Part,
    Passing,
    Refusal,
    Store,
    on_loop,
    past_the_end,
    range_header,
    receive,
    refusal_of,
)
from headrace._readers.stores.s3_routes import Routes
from headrace._readers.urls import Url

_sent: ContextVar[Any] = ContextVar("sent")  # each task's last request


def _note(request: Any, **_: Any) -> None:
    _sent.set(request)


class S3(Store):
    def __init__(self, timeout: float) -> None:
        s3fs = need("s3fs", "Reading from S3")
        options = dict(need("fsspec.config", "Reading from S3").conf.get("s3", {}))
        if _is_set("AWS_NO_SIGN_REQUEST"):
            options["anon"] = True
        if _is_set("DALI_S3_NO_VERIFY_SSL"):
            options["client_kwargs"] = {"verify": False} | options.get("client_kwargs", {})
        config = {
            "max_pool_connections": CONNECTIONS,
            "retries": {"total_max_attempts": 1},
            "connect_timeout": timeout,
            "read_timeout": timeout,
        } | options.get("config_kwargs", {})
        own = {"skip_instance_cache": True, "config_kwargs": config}
        self._filesystem = s3fs.S3FileSystem(**options | own)
        self._routes = Routes(self._filesystem, options, timeout)
        self._errors = need("botocore.exceptions", "Reading from S3", "s3fs")

    async def _call(self, method: str, bucket: str, **arguments: Any) -> Any:
        errors = self._errors
        try:
            await self._filesystem.set_session()
            client = await self._filesystem.get_s3(bucket)
            client.meta.events.register("before-send.s3.GetObject", _note, unique_id="headrace")
            arguments |= self._filesystem.req_kw
            return await getattr(client, method)(Bucket=bucket, **arguments)
        except errors.ClientError as error:
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
            if status == 416 and "Range" in arguments:
                return None
            code = error.response.get("Error", {}).get("Code") or ""
            raise refusal_of(status, "" if code.isdecimal() else code) from None
        except errors.NoCredentialsError:
            detail = "there are no AWS credentials (for a public bucket, set AWS_NO_SIGN_REQUEST=1)"
            raise Refusal("unreadable", detail) from None
        except (
            errors.ParamValidationError,
            errors.PartialCredentialsError,
            errors.ProfileNotFound,
            errors.SSLError,
        ) as error:
            raise Refusal("unreadable", " ".join(str(error).split())[:200]) from None

    def get(self, url: Url, offset: int, size: int | None) -> Future[Part]:
        return on_loop(self._get(url, offset, size), self._filesystem)

    async def _get(self, url: Url, offset: int, size: int | None) -> Part:
        bucket, _, key = url.path.partition("/")
        if not key or key.endswith("/"):
            raise Refusal("missing")
        if part := await self._routes.get(bucket, key, offset, size):
            return part
        response = await self._call("get_object", bucket, Key=key, **range_header(offset, size))
        if response is None:
            return await past_the_end(self._get, url, offset)
        with contextlib.closing(response["Body"]) as body:
            if request := _sent.get(None):
                await self._routes.learn(bucket, key, request)
            headers = response["ResponseMetadata"]["HTTPHeaders"]
            return await receive(headers, body.read, offset, size)

    def page(self, url: Url, token: str) -> Future[Page]:
        return on_loop(self._page(url, token), self._filesystem)

    async def _page(self, url: Url, token: str) -> Page:
        bucket, _, key = url.path.rstrip("/").partition("/")
        top = key and f"{key}/"
        more = {"ContinuationToken": token} if token else {}
        found = await self._call("list_objects_v2", bucket, Prefix=top, Delimiter="/", **more)
        files = [entry["Key"][len(top) :] for entry in found.get("Contents", ())]
        folders = [entry["Prefix"][len(top) : -1] for entry in found.get("CommonPrefixes", ())]
        following = found["NextContinuationToken"] if found["IsTruncated"] else ""
        if following and following == token:
            raise Passing("unreadable", "the server repeats one page of the listing")
        if key and not (files or folders or token or following):
            raise Refusal("missing")
        return Page(files, folders, following)


def _is_set(variable: str) -> bool:
    return os.environ.get(variable, "").lower() in ("1", "true", "yes", "on")

"""`s3:` sources: objects under a prefix of one bucket."""

from collections.abc import Iterator
from contextlib import closing

from featpick.services.store.files import s3
from featpick.services.store.source_settings import Bucket, SourceSettings
from featpick.services.store.sources.references import Reference
from featpick.services.store.sources.transfer import CHUNK_BYTES, Chunks, check_size, unreadable


def read(bucket: Bucket, reference: Reference, settings: SourceSettings) -> Chunks:
    def failure(code: str) -> Exception:
        missing = code in s3.NO_SUCH_OBJECT
        return unreadable(
            reference, "there is no such object" if missing else f"S3 failed ({code})"
        )

    with s3.failing_as(failure), closing(s3.connect(bucket)) as client:
        reply = client.get_object(Bucket=bucket.name, Key=bucket.key(*reference.segments))
        with closing(reply["Body"]) as body:
            check_size(reply["ContentLength"], settings)
            yield from body.iter_chunks(CHUNK_BYTES)


def listed(bucket: Bucket, reference: Reference) -> Iterator[tuple[str, ...]]:
    """The objects under the reference, each by the segments of its key that follow."""
    prefix = bucket.key(*reference.segments, "")
    with (
        s3.failing_as(lambda code: unreadable(reference, f"S3 failed to list it ({code})")),
        closing(s3.connect(bucket)) as client,
    ):
        pages = client.get_paginator("list_objects_v2").paginate(Bucket=bucket.name, Prefix=prefix)
        for page in pages:
            for each in page.get("Contents", []):
                yield tuple(each["Key"].removeprefix(prefix).split("/"))

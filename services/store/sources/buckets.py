"""`s3:` sources: objects under a prefix of one bucket."""

from contextlib import closing

from featpick.services.store import s3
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

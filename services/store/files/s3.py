"""The S3 client that the dataset store and `s3:` sources share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import boto3
from boto3.exceptions import Boto3Error
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError
from s3transfer.exceptions import RetriesExceededError, S3DownloadFailedError

from featpick.services.store.source_settings import Bucket

NO_SUCH_OBJECT = ("404", "NoSuchKey")


def connect(bucket: Bucket) -> Any:
    secret = bucket.secret_access_key
    # Many stores other than Amazon's refuse boto3's checksums, or keep them as part of the file.
    checksums = "when_required" if bucket.endpoint else None
    return boto3.Session().client(
        "s3",
        endpoint_url=bucket.endpoint,
        region_name=bucket.region,
        aws_access_key_id=bucket.access_key_id,
        aws_secret_access_key=secret.get_secret_value() if secret else None,
        verify=str(bucket.ca_bundle) if bucket.ca_bundle else None,
        config=Config(
            proxies={},  # left unset, the environment's proxy would see patients' data
            connect_timeout=10,
            retries={"mode": "standard"},
            request_checksum_calculation=checksums,
            response_checksum_validation=checksums,
        ),
    )


@contextmanager
def failing_as(error_for: Callable[[str], Exception]) -> Iterator[None]:
    """Replace an S3 failure, whose text may quote the request, by an error made from its code."""
    try:
        yield
    except ClientError as error:
        raise error_for(error.response["Error"]["Code"]) from None
    except (BotoCoreError, Boto3Error, RetriesExceededError, S3DownloadFailedError) as error:
        raise error_for(type(error).__name__) from None

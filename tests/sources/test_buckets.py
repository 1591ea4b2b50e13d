import pytest

from featpick.services.common.errors import LimitError
from tests.sources.hosts import S3_KEYS, S3Bucket, web_server

TABLE = b"age,died\n61,0\n"


@pytest.fixture
def fetch(bucket, fetcher):
    bucket.put("exports/a.csv", TABLE)
    bucket.put("exports-private/a.csv", b"private")
    return fetcher({"lake": bucket.setting("exports")})


def test_an_object_is_fetched_by_url_and_by_source_name(bucket, fetch):
    assert fetch(f"s3://{bucket.name}/exports/a.csv") == fetch("s3:lake/a.csv") == TABLE


def test_keys_are_literal_and_a_source_may_be_a_whole_bucket(bucket, fetcher):
    bucket.put("day=1/first day 5%20.csv", TABLE)
    fetch = fetcher({"lake": bucket.setting("")})
    assert fetch(f"s3://{bucket.name}/day=1/first day 5%20.csv") == TABLE


@pytest.mark.parametrize(
    "key", ["exports-private/a.csv", "exports/../exports-private/a.csv", "exports/%2e%2e/a.csv"]
)
def test_a_key_outside_the_prefix_is_refused(key, bucket, fetch):
    fetch.refuses(f"s3://{bucket.name}/{key}", "reference")


def test_another_bucket_on_the_same_server_is_refused(bucket, fetch):
    other = S3Bucket(bucket.endpoint, f"{bucket.name}-2")
    other.put("exports/a.csv", b"private")
    fetch.refuses(f"s3://{other.name}/exports/a.csv", r"not under a configured s3: source \(lake\)")


def test_a_missing_object_is_named(fetch):
    fetch.refuses("s3:lake/b.csv", "'b.csv' from the source 'lake': there is no such object")


def test_the_environments_proxy_is_not_used(fetch, proxy):
    assert fetch("s3:lake/a.csv") == TABLE
    assert proxy.requests == []


def test_bytes_are_capped(bucket, fetcher):
    bucket.put("a.csv", TABLE)
    fetch = fetcher({"lake": bucket.setting("")}, source_max_bytes=5)
    fetch.refuses("s3:lake/a.csv", "limit of 5 bytes", LimitError)


def test_a_private_ca_is_trusted_and_a_redirect_is_not_followed(site, fetcher):
    lake = {"url": "s3://lake", "endpoint": site.url, "ca_bundle": site.ca_bundle, **S3_KEYS}
    with web_server() as elsewhere:
        site.pages["/lake/a.csv"] = TABLE
        moved = {"Location": elsewhere.url, "x-amz-bucket-region": "eu-west-1"}
        site.pages["/lake/moved.csv"] = lambda handler: handler.reply(307, moved)
        fetch = fetcher({"lake": lake})

        assert "s3-secret" not in fetch.refuses("s3:lake/moved.csv", r"S3 failed \(307\)")
        assert fetch("s3:lake/a.csv") == TABLE
        assert elsewhere.requests == []

"""HTTP plumbing: request bodies, uploads, paging and problem documents."""

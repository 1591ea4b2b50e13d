"""Projects, keys, scopes and the audit trail."""

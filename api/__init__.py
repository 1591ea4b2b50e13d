"""The HTTP interface: routes, access control, problem documents and web pages."""

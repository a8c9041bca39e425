"""The server: the table and the documented routes over HTTP. It needs the extra `server`."""

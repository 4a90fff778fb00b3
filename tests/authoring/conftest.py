from plugin.conftest import bare, start, start_shared  # noqa: F401

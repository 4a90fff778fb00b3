"""Where roles come from: catalogs, downloads, folders, and whom a hub's settings trust."""

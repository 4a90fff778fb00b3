"""What runs beside OpenCode: the judge that its plugin keeps, and all that the plugin asks it."""

"""Files as people write them: YAML with positions, edits that keep comments, safe writes."""

"""May this agent do this? It reads no file and logs nothing, so that anyone can ask."""

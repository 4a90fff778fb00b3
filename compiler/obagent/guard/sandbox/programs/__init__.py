"""Small programs that the sandbox starts. To start fast, they import nothing else of obagent."""

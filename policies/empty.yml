# A policy that changes nothing. DSH runs its plan until another is installed.
version: 1
defaultsRevision: 6

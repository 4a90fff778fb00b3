# A policy that changes nothing. A host that governs every folder runs its plan until another is installed.
version: 1
defaultsRevision: 6

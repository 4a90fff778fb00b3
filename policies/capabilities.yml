# What a tool can be able to do, on any host. A host's table binds these to its tools.

# RoleHub's capability ids. A policy may bind one that no host does.
ids: [
  browser.operate, external.publish, filesystem.read, filesystem.write, issues.read, issues.write,
  legal.commit, memory.read, memory.write, money.spend, network.fetch, room.delegate, secrets.use,
  shell.execute, source-control.read, source-control.write, web.search,
]

# Needs no tool, and is always allowed.
toolless: [room.message]

implies:
  source-control.read: [filesystem.read]  # Git shows what files hold.
  shell.execute:
    [filesystem.read, filesystem.write, network.fetch, source-control.read, source-control.write]

# No tool with one of these powers, or with one named `<anything>.write`, is read-only.
acting: [browser.operate, external.publish, legal.commit, money.spend, room.delegate, shell.execute]

# `extends: [obagent:recommended]`: a person confirms what is hard to undo. It needs no sandbox.
version: 1
defaultsRevision: 6

gates:
  confirm_workflows:
    action: ask
    write: [.github/workflows/, .gitlab-ci.yml, .circleci/]
    sandbox: false
    message: This changes what CI runs.
  confirm_pushing:
    action: ask
    run: [git push]
    message: This sends commits to others.
  confirm_publishing:
    action: ask
    run: [
      npm publish, pnpm publish, yarn publish, cargo publish, gem push, docker push,
      poetry publish, uv publish, twine upload, gh release create,
    ]
    message: This publishes a release.
  confirm_wiping:
    action: ask
    run: [
      rm -rf, git reset --hard, git clean -f, git checkout -f, git branch -D,
      git stash clear, git stash drop,
    ]
    message: This can destroy work.

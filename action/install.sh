#!/usr/bin/env bash
# Installs obagent with $PYTHON into an environment of its own, and outputs the folder of its commands.
set -euo pipefail

venv="$RUNNER_TEMP/obagent"
pins="$GITHUB_ACTION_PATH/action/constraints.txt"

# What actions/setup-python installs finds its library only in the tool cache of GitHub's own machines.
library="$(dirname "$PYTHON")/../lib"
if [ -n "$PYTHON_IS_SET_UP" ] && compgen -G "$library/libpython*.so*" >/dev/null; then
  export LD_LIBRARY_PATH="$library${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
else
  library=""
fi

"$PYTHON" -I -m venv --clear "$venv"
if [ -d "$venv/Scripts" ]; then bin="$venv/Scripts"; else bin="$venv/bin"; fi
install=("$bin/python" -I -m pip install --quiet --disable-pip-version-check --constraint "$pins")
"${install[@]}" setuptools
"${install[@]}" --no-build-isolation "$GITHUB_ACTION_PATH"

# Later steps need the library too, and the job's environment is not ours to change.
if [ -n "$library" ]; then
  mkdir "$venv/launchers"
  for name in python obagent; do
    printf '#!/usr/bin/env bash\nLD_LIBRARY_PATH=%q exec %q "$@"\n' "$LD_LIBRARY_PATH" "$bin/$name" \
      >"$venv/launchers/$name"
    chmod +x "$venv/launchers/$name"
  done
  bin="$venv/launchers"
fi
echo "bin=$bin" >>"$GITHUB_OUTPUT"

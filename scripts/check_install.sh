#!/usr/bin/env bash
# Installs the committed project as users do, from a wheel and from a git URL, each into a fresh
# environment, and runs the main job from another folder.
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

check() {
  local name=$1 requirement=$2
  python3 -m venv "$name"
  "$name/bin/pip" install --quiet --no-compile --constraint "$project/constraints.txt" "$requirement"
  local tool=$scratch/$name/bin/syntaxlens
  "$tool" --version
  "$tool" scan bert-base-uncased --method distance --recipe shipped --limit 20 --out "$name-run" |
    tail -n 9
  test -s "$name-run/distance-heads/figures/heads.png"
  test -s "$name-run/recipe-heads/report.html"
  "$name/bin/python" "$project/tests/sentencepiece_only.py" "$name-model"
  "$tool" parse "$name-model" --text "the cat sat on a mat"
  "$tool" study small --out "$name-study" --dry-run | tail -n 3
  "$tool" explore 2>"$name-refusal" && exit 1
  grep -F 'pip install ".[explore]"' "$name-refusal"
  # Every file of the package is installed, the explorer's pages too.
  git -C "$project/src" ls-files syntaxlens | (cd "$name"/lib/python*/site-packages && xargs ls >/dev/null)
  echo "$name: passed"
}

git clone --quiet "$project" source
python3 -m pip wheel --quiet --no-deps --wheel-dir dist ./source
rm -rf source
check wheel dist/syntaxlens-*.whl
check git "git+file://$project"

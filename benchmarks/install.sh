#!/bin/sh
# Installs the wheel, and then the last commit by its git URL, outside the checkout, and runs the main job with each.
#   sh benchmarks/install.sh python3.14 [OPTIONS OF PIP, such as -c oldest.txt]
# Run it as an ordinary user: root can write to a read-only install.
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'chmod -R u+w "$scratch" && rm -r "$scratch"' EXIT
unset PYTHONPATH

"$1" -m venv "$scratch/env" && shift
"$scratch/env/bin/pip" wheel -q --no-deps -w "$scratch" "$repository"
"$scratch/env/bin/pip" install -q --only-binary :all: "$@" "$scratch"/corpusmill-*.whl
cd "$scratch"
env/bin/python -c 'import importlib.util as u; assert not u.find_spec("torch")'
env/bin/python "$repository/examples/demo_crawl.py" crawl.warc.gz

main_job() {
    chmod -R a-w env
    PATH="$scratch/env/bin" CORPUSMILL_CACHE="$scratch/kernels" corpusmill run web crawl.warc.gz -o "$1"
    chmod -R u+w env
}
main_job from-wheel
env/bin/pip install -q --force-reinstall --no-deps "git+file://$repository"
main_job from-git
diff -r from-wheel/corpus from-git/corpus

"""Loads the DAGs of two copies of a repository, and describes every task. Usage: parse.py <request.json>"""

import os
import sys

if __name__ == "__main__":
    # A list made from a set must come out in the same order on every run, since fingerprints are stored.
    if os.environ.get("PYTHONHASHSEED") != "0":
        os.execve(sys.executable, [sys.executable, *sys.argv], {**os.environ, "PYTHONHASHSEED": "0"})
    writes_no_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, os.path.dirname(os.path.abspath(__file__)))

    from longpole_parser.main import main

    # Libraries keep their bytecode, as under any Python, since some installers compile none.
    sys.dont_write_bytecode = writes_no_bytecode
    main(sys.argv[1])
    # Airflow's exit handlers take up to a second, and have nothing to save.
    os._exit(0)
